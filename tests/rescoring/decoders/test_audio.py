import json
import math
import os
import runpy
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import rescoring
from lmspn.errors import LmspnError
from rescoring import Decoder
from rescoring.cli.decode import main
from rescoring.decoders.audio_files import recordings, segment_ids
from rescoring.glossary.prompting import with_entries
from tests.helpers import ROOT, invoke, refusal, run, write

av = pytest.importorskip("av")
ctranslate2 = pytest.importorskip("ctranslate2")
from rescoring.decoders.sound import Segment, segments  # noqa: E402
from rescoring.decoders.tracks import sound_of  # noqa: E402
from rescoring.decoders.whisper.model import Beam  # noqa: E402
from rescoring.decoders.whisper.transcriber import Whisper, listed  # noqa: E402
from rescoring.decoders.whisper.word_times import word_times  # noqa: E402

SPEECH = Path("/usr/share/pocketsphinx/test/data")  # Debian's pocketsphinx-testdata
CLIP = SPEECH / "librivox" / "sense_and_sensibility_01_austen_64kb-0930.wav"
CARD = SPEECH / "cards" / "003.wav"
RATE = 16000

needs_speech = pytest.mark.skipif(not CLIP.exists(), reason="needs pocketsphinx-testdata")


def hub_model(name):
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except Exception as error:
        pytest.skip(f"needs {name}: {error}")


def decode(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def tone(seconds, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)


def write_wav(name, samples, rate=RATE, channels=1):
    with wave.open(str(write(name, "")), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes((np.repeat(samples, channels) * 32768).round().astype("<i2").tobytes())
    return name


def samples_of(path):
    return np.concatenate([segment.samples for segment in segments(sound_of(path), RATE)])


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "channels"),
    [
        ("wav", None, 8000, 1),
        ("wav", None, 48000, 8),
        ("flac", "flac", 44100, 2),
        ("mp3", "mp3", 22050, 2),
        ("m4a", "aac", 44100, 2),
        ("opus", "libopus", 48000, 2),
    ],
)
def test_any_format_gives_the_same_sound(suffix, codec, rate, channels):
    path = write_wav("a:b.wav", tone(2, rate), rate, channels)
    if codec:
        with av.open(f"./{path}") as source, av.open(path := f"a.{suffix}", "w") as target:
            stream = target.add_stream(codec, rate=rate)
            for frame in [*source.decode(), None]:
                target.mux(stream.encode(frame))
    sound = samples_of(path)
    assert len(sound) == pytest.approx(2 * RATE, rel=0.03)
    assert np.abs(np.fft.rfft(sound[:RATE])).argmax() == 440
    assert sound.std() == pytest.approx(0.5 / math.sqrt(2), rel=0.1)


def test_long_audio_is_cut_in_pauses_and_loses_nothing():
    sound = tone(75)
    for second in (21, 47):
        sound[second * RATE : (second + 1) * RATE] = 0
    parts = list(segments(sound_of(write_wav("long.wav", sound)), RATE))
    assert [int(part.start) for part in parts] == [0, 21, 47]
    assert np.abs(samples_of("long.wav") - sound).max() < 1e-4
    assert len(list(segments(sound_of(write_wav("30.wav", tone(30))), RATE))) == 1


def test_ids_have_as_much_of_the_path_as_they_need():
    for name in ("x/a/1.wav", "x/b/1.wav", "x/b/my 2.MP3", "x/3.wav", "x/3.flac", "x/3.txt"):
        write(name, "")
    assert list(recordings(["x", "x/a/../3.wav"])) == ["3.flac", "3.wav", "a/1", "b/1", "my_2"]
    files = recordings(["talk.wav", "talk-2.wav"])
    assert segment_ids("talk-2", [None, None], files) == ["talk-2-1", "talk-2-2"]
    assert segment_ids("talk", [None, None], files) == ["talk.wav-1", "talk.wav-2"]
    assert segment_ids("talk", ["1", "2", "1"], files) == ["talk-1-1", "talk-2-1", "talk-1-2"]


def beam(text, score, is_cut=False):
    return Beam(text, score, tuple(range(len(text.split()))), is_cut)


def test_a_list_has_each_wording_once_and_none_that_stops_early():
    whole = "we walked along the river until dark"
    beams = [beam(whole.title() + ".", -4), beam(whole, -3), beam("we walked", -2)]
    beams += [beam(whole.replace("dark", "dusk"), -5), beam("we walked " * 30, -6, True)]
    assert listed(beams) == [beams[1], beams[3]]


@pytest.mark.parametrize(
    ("prompted", "text"),
    [
        ("we asked esquemeling's crew in merida", "We asked Esquemeling's crew, in Merida."),
        ("Merida, Esquemeling.", None),
        ("Merida, Esquemeling. We asked escort Melling's crew, in Marita.", None),
        ("We asked escort Melling's Esquemeling, in", None),
    ],
)
def test_only_entries_that_replace_like_sounds_are_taken_from_a_prompt(prompted, text):
    first = "We asked escort Melling's crew, in Marita."
    assert with_entries(first, prompted, ["Merida", "Esquemeling"]) == (text or first)


def test_words_get_their_tokens_times_without_the_pauses():
    pieces = [" Hel", "lo", ",", " 今", "天"]
    samples = np.concatenate([np.zeros(RATE), tone(0.5), np.zeros(RATE), tone(0.5)])
    starts = [0, 1.2, 1.6, 1.7, 2.8, 3]

    def spell(tokens):
        return "".join(pieces[token] for token in tokens)

    timed = word_times(Segment(10, samples), RATE, range(5), spell, starts, [1, 0.5, 0, 1, 1])
    assert [word.word for word in timed] == ["Hello,", "今", "天"]
    numbers = [[11, 11.6, 0.75], [12.5, 12.8, 1], [12.8, 13, 1]]
    assert np.array([word[1:] for word in timed]) == pytest.approx(np.array(numbers))


def test_bad_audio_is_refused_before_a_model_is_loaded():
    good, bad = write_wav("good.wav", tone(1)), write("bad.mp3", "not audio")
    with pytest.raises(LmspnError, match=r"bad\.mp3: unreadable"):
        next(Decoder("no model").decode([bad]))
    assert "has good and bad" in refusal("rescore", good, bad, "-o", "one.srt")
    assert "is a folder" in refusal("rescore", good, "--asr-model", "no model", "-o", "out/")
    assert "names.txt" in refusal("decode", good, "--model", "no model", "--boost", "names.txt")


def test_a_gpu_that_is_full_or_unusable(monkeypatch):
    folder, load = hub_model("openai/whisper-tiny"), ctranslate2.models.Whisper
    failure = "CUDA failed with error out of memory"

    def on_gpu(path, device="cpu", **options):
        if device == "cuda":
            raise RuntimeError(failure)
        return load(path, **options)

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2.models, "Whisper", on_gpu)
    arguments = write_wav("u.wav", np.zeros(RATE)), "--model", folder
    assert "the GPU is out of memory" in refusal("decode", *arguments)
    failure = "Library libcublas.so.12 is not found or cannot be loaded"
    assert "libcublas" in refusal("decode", *arguments, "--device", "cuda")
    assert "Decoding on the CPU" in decode(*arguments).stderr


@needs_speech
def test_a_fine_tuned_model_keeps_its_language_and_fetches_no_code(monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", os.getcwd())
    shutil.copytree(hub_model("openai/whisper-tiny"), "own")
    changes = {"generation_config": {"language": "german"}}
    changes["config"] = {"attn_implementation": "flash_attention_2"}
    for name, change in changes.items():
        write(
            f"own/{name}.json",
            json.dumps(json.loads(Path(f"own/{name}.json").read_text()) | change),
        )
    assert [part.language for part in Whisper("own", 1).transcribe(CARD)] == ["de"]


@needs_speech
def test_silence_is_empty_and_quiet_speech_is_not():
    draw, whisper = np.random.default_rng(0), Whisper(hub_model("openai/whisper-tiny"), 1)
    a_law = write_wav("a-law.wav", np.full(3 * RATE, 8 / 32768), 8000)  # it has no code for zero
    hiss = write_wav("hiss.wav", draw.normal(0, 0.003, 5 * RATE))
    quiet = write_wav("quiet.wav", np.append(np.zeros(2 * RATE), samples_of(CARD) / 100))
    *silent, said = (part.beams[0] for _, part in whisper.transcribe_all([a_law, hiss, quiet]))
    assert [beam.text for beam in silent] == ["", ""]
    assert "of clubs" in said.text and 2 <= said.timed[0].begin < 2.3


@needs_speech
@pytest.mark.parametrize("name", ["openai/whisper-tiny", "openai/whisper-tiny.en"])
def test_scores_are_the_sums_of_teacher_forcing(name):
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    folder = hub_model(name)
    [(segment, language, beams)] = Whisper(folder, nbest=4).transcribe(CLIP)
    assert language == "en"
    assert beams[0].text.startswith("He might even have been made")
    assert len({beam.text.lower().strip(".") for beam in beams}) == len(beams) > 1

    task = {} if name.endswith(".en") else {"language": "en", "task": "transcribe"}
    processor = WhisperProcessor.from_pretrained(folder, **task)
    network = WhisperForConditionalGeneration.from_pretrained(folder)
    prompt, end = processor.tokenizer.prefix_tokens, processor.tokenizer.eos_token_id
    features = processor(segment.samples, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.inference_mode():
        audio = network.model.encoder(features)
        for beam in beams:
            ids = torch.tensor([[*prompt, *beam.tokens, end]])
            logits = network(encoder_outputs=audio, decoder_input_ids=ids[:, :-1]).logits[0]
            logprobs = logits.log_softmax(1).gather(1, ids[0, 1:, None])[len(prompt) - 1 :]
            assert beam.score == pytest.approx(float(logprobs.sum()), rel=0.1)  # in 8 bits


@needs_speech
def test_a_segment_whose_text_has_no_room_is_halved():
    whisper = Whisper(hub_model("openai/whisper-tiny"), 1, "en")
    whisper._network._positions = 18
    parts = list(
        whisper.transcribe(write_wav("u.wav", np.append(samples_of(CLIP), samples_of(CARD))))
    )
    assert len(parts) == 2 and parts[1].segment.start == len(parts[0].segment.samples) / RATE
    assert (
        "He might even" in parts[0].beams[0].text and "of clubs" in parts[1].beams[0].text.lower()
    )


@needs_speech
def test_audio_to_subtitles_with_a_glossary():
    clip = SPEECH / "librivox" / "sense_and_sensibility_01_austen_64kb-0870.wav"
    options = ["--asr-model", hub_model("openai/whisper-tiny"), "--language", "en"]
    run(
        "rescore", clip, *options, "--boost", write("names", "Dashwoode\nZanzibar\n"), "-o", "o.srt"
    )
    cues = list(rescoring.read("o.srt"))
    assert "John Dashwoode had" in " ".join(cues[0].hypotheses[0])
    assert "Zanzibar" not in Path("o.srt").read_text()
    assert (cues[0].place.start, cues[-1].place.end) == pytest.approx((0.2, 6.8), abs=0.35)


@needs_speech
def test_a_bad_file_costs_only_itself():
    speech = samples_of(CLIP)
    write_wav("in/long.wav", np.concatenate([np.zeros(29 * RATE), speech]), channels=2)
    write_wav("in/empty.wav", np.zeros(0))
    write("in/bad.wav", "not audio")
    options = ["--model", hub_model("openai/whisper-tiny"), "--nbest", 2]
    result = decode("in", "gone.mp3", *options, "-o", "out.jsonl")
    assert result.exit_code == 1
    assert "bad.wav" in result.stderr and "gone.mp3" in result.stderr
    records = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert records[2]["offset"] == records[1]["duration"]
    ranked = {r.id: r for r in rescoring.Rescorer(None).rescore(rescoring.read("out.jsonl"))}
    assert list(ranked) == ["empty", "long-1", "long-2"]
    assert ranked["empty"].best() == []
    assert "might even have been" in " ".join(ranked["long-2"].best())
    assert ranked["long-2"].totals.max() == records[2]["hypotheses"][0]["score"]

    assert "no language" in decode("in", *options, "--language", "xx").stderr
    os.mkdir("no model")
    assert "Error: no model" in decode("in", "--model", "no model", "-o", "new.jsonl").stderr
    assert not Path("new.jsonl").exists()


@needs_speech
def test_the_whisper_example_resamples_and_obeys_the_weights(kn5):
    clip = write_wav("u.wav", np.repeat(samples_of(CARD), 3), 3 * RATE, 2)
    command = runpy.run_path(str(ROOT / "examples" / "whisper.py"))["main"]
    weights = write("w.json", '{"lm_scale": 0}')
    options = ["--kn5", kn5, "--weights", weights, "--recogniser", hub_model("openai/whisper-tiny")]
    result = CliRunner().invoke(command, list(map(str, [clip, *options])), catch_exceptions=False)
    assert result.stdout.lower().strip(".\n") == "u seven of clubs"


@needs_speech
def test_a_ctc_model_decodes_audio_with_word_times(kn5, monkeypatch, capsys):
    name, clip = (
        hub_model("facebook/wav2vec2-base-960h"),
        write_wav("u.wav", samples_of(CARD), RATE),
    )
    done = run("rescore", clip, "--asr-model", name, "--output-format", "ctm")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [row[4] for row in rows] == ["SEVEN", "OF", "CLUBS"]
    assert 0 < float(rows[0][2]) < float(rows[2][2]) < len(samples_of(CARD)) / RATE
    monkeypatch.setattr("sys.argv", ["", str(kn5), str(clip)])
    runpy.run_path(str(ROOT / "examples" / "wav2vec2.py"))
    assert capsys.readouterr().out == "SEVEN OF CLUBS\n"


def test_a_shard_decodes_only_its_share_and_skips_a_bad_file():
    options = ["--asr-model", hub_model("openai/whisper-tiny"), "--language", "en"]
    inputs = [
        write_wav("a.wav", np.zeros(99)),
        write_wav("b.wav", np.zeros(99)),
        write("c.wav", ""),
    ]
    assert run("rescore", *inputs, *options, "--shard", "2/2").stdout == "b\n"
    assert run("rescore", *inputs, *options, "--shard", "4/4").stdout == ""
    result = invoke("rescore", *inputs, *options, "--shard", "1/2")
    assert (result.exit_code, result.stdout) == (1, "a\n") and "c.wav" in result.stderr


@needs_speech
def test_a_prompt_may_be_longer_than_a_short_clips_text():
    network = Whisper(hub_model("openai/whisper-tiny"), 1, "en")._network
    [(beams, _)] = network.search(
        [network.hear(samples_of(CLIP)[: RATE // 2])], 2, "Kőműves, " * 30
    )
    assert beams
