"""The writers, word times and subtitles."""

import json
import random
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pysubs2
import pytest

from lmspn.errors import LmspnError
from rescoring import Rescorer, read
from rescoring.data.timing import carry
from rescoring.data.utterance import NBest, Place, TimedWord
from rescoring.formats.fields import TOTALS, transcript
from rescoring.formats.outputs import writing
from tests.helpers import hypotheses, refusal, run, write

SRT = """\
1
00:00:01,000 --> 00:00:03,500 X1:40 X2:600 Y1:20 Y2:50
{\\an8}<i>Ask Tool</i> see, at
<font color="red">AT&T</font>,  if 1 < 2.

2
00:00:03,600 --> 00:00:05,000

7
00:00:06,200 --> 00:00:08,000
- From 00:00:01,000 to 00:00:02,000?
42

"""
VTT = """\
WEBVTT - a talk
Language: en

STYLE
::cue(b) { color: red }

NOTE not spoken

opening
00:01.000 --> 00:03.500 align:start position:10%
<v Ann>Ask <b>Tulsa</b>, at
AT&amp;T &lt;now&gt;</v>

NOTE nor this

00:00:03.100 --> 00:00:06.090
\x20
one<00:00:03.200><c> more</c><00:00:03.350><c> word</c>
"""
CTM = """\
r A 0.10 0.30 ask 0.90
r A 0.40 0.20 tool 0.50
r A 0.60 0.30 see 0.40
r A 1.50 0.20 now 0.80
"""


def written(utterances, path, changes=(), **options):
    """Writes each utterance with a better hypothesis, which differs from its first by `changes`."""
    with writing(path, **options) as output:
        for utterance in output.checked(utterances):
            text = " ".join(utterance.hypotheses[0])
            for old, new in changes:
                text = text.replace(old, new)
            rows = [(utterance.hypotheses[0], -50, 0), (text.split(), 0, 0)]
            both = NBest.of(utterance.id, TOTALS, rows)
            kept = {name: getattr(utterance, name) for name in ("place", "timed", "markup")}
            output.write(*Rescorer(None).rescore([replace(both, **kept)]))
    return Path(path).read_text() if Path(path).is_file() else None


def timed(text, seconds=0.5):
    return [TimedWord(w, n * seconds, (n + 1) * seconds, 0.9) for n, w in enumerate(text.split())]


def spoken(id, text, seconds=0.5, **place):
    return transcript(id, text.split(), Place(**place), timed(text, seconds))


@pytest.mark.parametrize(
    ("old", "new", "times"),
    [
        ("a b c", "A, b c.", [0, 0.5, 0.5, 1, 1, 1.5]),
        ("ask tool see now", "ask Tulsi now", [0, 0.5, 0.5, 1.5, 1.5, 2]),
        ("a sunset b", "a sun set b", [0, 0.5, 0.5, 0.75, 0.75, 1, 1, 1.5]),
        ("a um b", "a b", [0, 0.5, 1, 1.5]),
        ("a c", "a b c", [0, 0.25, 0.25, 0.5, 0.5, 1]),
        ("b c", "a b c", [0, 0.25, 0.25, 0.5, 0.5, 1]),
        ("a c", "a - c", [0, 0.5, 0.5, 0.5, 0.5, 1]),
        ("我们 今天 开会", "我们今天 开会", [0, 1, 1, 1.5]),
    ],
)
def test_times_are_carried_to_changed_words(old, new, times):
    carried = carry(timed(old), new.split())
    assert [time for word in carried for time in word[1:3]] == pytest.approx(times)


def test_carried_times_stay_in_order():
    draw = random.Random(0)
    for _ in range(300):
        old, new = (
            draw.choices(["a", "bb", "c-d", "—", "今天"], k=draw.randint(1, 9)) for _ in "12"
        )
        carried = carry(timed(" ".join(old)), new)
        times = [0, *(time for word in carried for time in word[1:3]), len(old) / 2]
        assert [word.word for word in carried] == new
        assert all(a <= b + 1e-9 for a, b in pairwise(times))


def test_ctm_keeps_recording_channel_times_and_confidences():
    assert run("rescore", write("in.ctm", CTM), "--output-format", "ctm").stdout == CTM
    assert written(read("in.ctm"), "out.ctm", [("tool see", "Tulsi")]) == (
        "r A 0.10 0.30 ask 0.90\nr A 0.40 0.50 Tulsi 0.50\nr A 1.50 0.20 now 0.80\n"
    )


def test_jsonl_has_the_place_and_the_word_times():
    utterance = spoken("u", "a b", recording="r", channel="2", start=0, end=1.25, audio="r.wav")
    best, other = map(json.loads, written([utterance], "o.jsonl", [("b", "c")]).splitlines())
    place = {"audio": "r.wav", "offset": 0, "duration": 1.25, "recording": "r", "channel": "2"}
    assert place.items() <= best.items() and place.items() <= other.items()
    assert best["words"][1] == {"word": "c", "start": 0.5, "end": 1.0, "confidence": 1.0}
    assert not {"words", *place} & hypotheses(write("plain", "u -1 -2 a\n"))[0].keys()


@pytest.mark.parametrize(("name", "content"), [("talk.srt", SRT), ("talk.vtt", VTT)])
def test_subtitles_come_out_as_they_went_in(name, content):
    assert run("rescore", write(name, content)).stdout == content
    windows = write("saved", "\ufeff" + content.replace("\n", "\r\n"))
    assert run("rescore", windows).stdout == content


def test_only_a_cues_text_is_read():
    cues = [(u.id, u.place.start, " ".join(u.hypotheses[0])) for u in read(write("t.vtt", VTT))]
    assert cues == [("t-1", 1, "Ask Tulsa, at AT&T <now>"), ("t-2", 3.1, "one more word")]
    assert [" ".join(u.hypotheses[0]) for u in read(write("t.srt", SRT))] == [
        "Ask Tool see, at AT&T, if 1 < 2.",
        "",
        "- From 00:00:01,000 to 00:00:02,000? 42",
    ]


def test_changed_cues_keep_their_styling():
    changed = written(read(write("t.srt", SRT)), "o.srt", [("Tool see", "Tulsi")])
    assert changed == SRT.replace("Tool</i> see", "Tulsi</i>")
    changed = written(read(write("t.vtt", VTT)), "o.vtt", [("Tulsa", "R&B <x>"), ("more", "mere")])
    wanted = VTT.replace("Tulsa", "R&amp;B &lt;x&gt;").replace("more", "mere")
    assert changed == wanted


def test_one_kind_becomes_the_other():
    assert written(read(write("t.vtt", VTT)), "o.srt").replace("\u2060", "") == (
        "1\n00:00:01,000 --> 00:00:03,500\nAnn: Ask <b>Tulsa</b>, at\nAT&T <now>\n\n"
        "2\n00:00:03,100 --> 00:00:06,090\none more word\n\n"
    )
    assert "<i>Ask Tool</i> see, at\nAT&amp;T,  if 1 &lt; 2.\n" in written(
        read(write("t.srt", SRT)), "o.vtt"
    )


@pytest.mark.parametrize(
    "times", ["00:00:03,600 -> 00:00:05,000", "00:00:03,600 --> 00:05", "00:00:03,600 -->"]
)
def test_damaged_times_are_refused(times):
    damaged = write("t.srt", SRT.replace("00:00:03,600 --> 00:00:05,000", times))
    assert "t.srt:7: a cue's times" in refusal("rescore", damaged)


@pytest.mark.parametrize("name", ["o.srt", "o.vtt"])
def test_text_that_looks_like_markup_stays_text(name):
    text = "a <b> --> &amp; {\\an8} <script> x\\Ny"
    output = written([spoken("u", text)], name)
    assert output.count("-->") == 1 and not re.search("<[bs]", output)
    assert [u.hypotheses[0] for u in read(name)] == [text.split()]


def test_cues_break_at_punctuation_and_pauses():
    words = timed(
        "We met Mr. Brown at noon today. He had walked all the way from the old harbour, and he "
        "was too tired to say very much to us",
        0.25,
    )
    words += [TimedWord("then", 9, 9.2)]
    output = written([transcript("u", [w.word for w in words], timed=words)], "o.srt")
    assert [(cue.start, cue.end, cue.plaintext) for cue in pysubs2.SSAFile.from_string(output)] == [
        (0, 1750, "We met Mr. Brown at noon today."),
        (1750, 4250, "He had walked all the\nway from the old harbour,"),
        (4250, 7000, "and he was too tired\nto say very much to us"),
        (9000, 10000, "then"),
    ]


def test_made_cues_keep_their_limits():
    draw, labels = (
        random.Random(0),
        ["a", "word,", "lengthy.", "x" * 50, "well-known", "今天开会" * 15],
    )
    for _ in range(20):
        words, now = [], 0.0
        for label in draw.choices(labels, [9, 3, 3, 1, 3, 1], k=60):
            begin = now + draw.choice([0, 0, 0, 0.4, 3])
            words.append(TimedWord(label, begin, now := begin + draw.choice([0.1, 0.3, 0.9, 9])))
        output = written([transcript("u", [w.word for w in words], timed=words)], "o.srt")
        cues = pysubs2.SSAFile.from_string(output)
        assert "".join("".join(c.plaintext.split()) for c in cues) == "".join(w.word for w in words)
        assert all(a.end <= b.start for a, b in pairwise(cues))
        for cue in cues:
            lines = cue.plaintext.split("\n")
            assert len(lines) <= 2 and max(map(len, lines)) <= 42 and 0 < cue.duration <= 7000


def test_made_cues_stay_up_long_enough_to_read():
    draw = random.Random(0)
    for _ in range(20):
        utterances, now = [], 0.0
        for number in range(12):
            start = now + draw.choice([0, 0, 0.3, 6])
            now = start + draw.choice([0, 0.001, 0.4, 2])
            words = ["quickly"] * draw.randint(1, 9)
            utterances.append(transcript(f"u{number}", words, Place("r", None, start, now)))
        cues = pysubs2.SSAFile.from_string(written(utterances, "o.srt"))
        for cue, following in zip(cues, [*cues[1:], None], strict=True):
            assert cue.duration >= 100 and (not following or cue.end <= following.start)
            assert cue.duration >= 50 * len(cue.plaintext) or cue.end == following.start


@pytest.mark.parametrize(
    ("name", "cue", "other", "wanted"),
    [
        ("a.vtt", "<i.soft>The ferry</i> leaves.", "srt", "<i>The ferry</i> leaves."),
        ("a.srt", "Salt &amp; pepper<br>please", "vtt", "Salt &amp; pepper\nplease"),
        ("a.vtt", "<ruby>東京<rt>とうきょう</rt></ruby>へ", "srt", "東京へ"),
        ("a.vtt", "<v Ann>Ready?</v>\n<v Bo>Yes.</v>", "srt", "Ann: Ready?\nBo: Yes."),
        ("a.srt", "<i>Ann Berg: Ready?</i>", "vtt", "<i><v Ann Berg>Ready?</i>"),
    ],
)
def test_what_the_other_kind_takes_over(name, cue, other, wanted):
    path = write(name, "WEBVTT\n\n" * (other == "srt") + f"00:00:01.000 --> 00:00:03.000\n{cue}\n")
    assert run("rescore", path, "--output-format", other).stdout.endswith(f"000\n{wanted}\n\n")


def test_a_note_does_not_hide_a_damaged_cue_after_it():
    cues = "00:01.000 -> 00:02.000\na\n\n00:03.000 --> 00:04.000\nb\n"
    assert "t.vtt:5: a cue's times" in refusal(
        "rescore", write("t.vtt", f"WEBVTT\n\nNOTE x\n\n{cues}")
    )


def test_times_that_are_not_padded():
    cues = "0:0:0.0 --> 0:0:2.480\na\n\n0:0:2.910 --> 0:1:5.60\nb\n"
    assert [u.place.end for u in read(write("t.vtt", f"WEBVTT\n\n{cues}"))] == [2.48, 65.06]
    note, cues = "NOTE\n00:00:10 - 00:00:20: check", "0 --> 2.5\na\n\n00:03.5 --> 00:04.25\nb\n"
    assert [u.place.end for u in read(write("t.vtt", f"WEBVTT\n\n{note}\n\n{cues}"))] == [2.5, 4.25]


def test_rolling_captions_count_each_word_once_and_are_mended_throughout():
    shown = [" \nask<00:00:00.600><c> tool</c>", "ask tool\n ", "ask tool\nno", "no\n ", "no\nno"]
    cues = (f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n\n" for n, text in enumerate(shown))
    path = write("t.vtt", content := "WEBVTT\n\n" + "".join(cues))
    assert [u.first_pass() for u in read(path)] == [["ask", "tool"], ["no"], ["no"]]
    assert written(read(path), "o.vtt", [("tool", "Tulsi")]) == content.replace("tool", "Tulsi")
    twice = "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n + 1},000\nNo.\n\n" for n in (1, 2))
    assert len(list(read(write("t.srt", twice)))) == 2


def test_several_recordings_need_a_folder_and_stay_in_it():
    utterances = [spoken(f"u{n}", "a", recording=r) for n, r in enumerate(["one", "../two", "/3"])]
    with pytest.raises(LmspnError, match="has one and "):
        written(utterances, "o.srt")
    written(utterances, "subs", format="srt")
    found = sorted(str(path) for path in Path().rglob("*.srt"))
    assert found == ["subs/%2E.%2Ftwo.srt", "subs/%2F3.srt", "subs/one.srt"]


def test_channels_are_merged_by_time():
    late = transcript("r-A", ["late"], Place("r", "A"), [TimedWord("late", 5, 6)])
    output = written([late, spoken("r-B", "early", recording="r", channel="B")], "o.srt")
    assert re.findall("^[a-z12]+$", output, re.MULTILINE) == ["1", "early", "2", "late"]


def test_what_cannot_be_written_is_refused_before_it_is_scored():
    with pytest.raises(LmspnError, match="no word times"), writing("o.vtt") as output:
        next(output.checked([transcript("u", ["a"])]))
    assert not Path("o.vtt").exists()


@pytest.mark.parametrize(
    ("name", "format", "start"),
    [
        ("o.TRN", None, "a b (u)"),
        ("o.jsonl", None, "{"),
        ("o.srt", "text", "u a b"),
        ("o.txt", None, "u a b"),
    ],
)
def test_the_suffix_chooses_the_format(name, format, start):
    assert written([spoken("u", "a b")], name, format=format).startswith(start)
