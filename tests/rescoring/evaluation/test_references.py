"""The files that references come in, and how they find their utterances."""

import json
import random
import re

import pytest

import rescoring
from lmspn.errors import LmspnError
from rescoring.data.utterance import Place, TimedWord
from rescoring.evaluation import references as references_module
from rescoring.evaluation.references import References
from rescoring.evaluation.tally import Tally
from rescoring.formats.fields import transcript
from tests.helpers import WORDS, needs_sclite, refusal, run, shell, write
from tests.rescoring.evaluation.test_wer import counts, noisy, summary, wer

PLAIN = "u1 hello there world\nu2 call me bob\n"
STEREO = (
    "call A s 0.0 2.0 how can i help\ncall B t 2.0 4.0 pay the bill\ncall A s 5.0 7.0 of course\n"
)
MIXED = "call how can i help pay the bill of course"


def rows(form):
    return form.format("u1", "hello there world") + form.format("u2", "call me bob")


@pytest.mark.parametrize(
    "content",
    [
        rows("{}\t{}\n"),
        rows('"{}"\t"{}"\r\n'),
        rows("{},{}\n"),
        rows('"{}";"{}"\n'),
        rows("{}|{}\n"),
        rows("{} {}\t\n"),
        "id text\n" + rows("{} {}\n"),
        "clip\ttext\n" + rows("{}\t{}\n"),
        "Call,Said\nid,text\n" + rows("{},{}\n"),
        "utt speaker text\n" + rows("{} ann {}\n"),
        "id,start,end,text\n" + rows("{},2.5E-01,1.5E+00,{}\n"),
        "\ufeffID\tText\r\n\r\n" + rows("{}\t{}\r\n"),
        "Calls of May,,\n,,\nutt_id,speaker,Transcript\n" + rows('{},"Lee, Ann",{}\n'),
        "text,file\n" + rows("{1},audio/{0}.wav\n"),
        "client_id\tpath\tsentence\tvotes\n" + rows('7f\t{}.mp3\t"{}\t2\n'),
        "id\tspeaker\tstart\tend\ttext\n" + rows("{}\tann\t0.0\t1.5\t{}\n"),
        'id,text\nu1,"hello\nthere, world"\nu2,call me, bob\n',
        rows("{} 1 s 0,0 1,5 {}\n"),
        rows("{} 1 s 0 2 {}\n"),
        rows("{} 1 s 00:00:00 00:00:02 {}\n"),
        rows("{} 1 Ann Lee 0.0 1.5 <o, f0, male> {}\n"),
        rows("{1} ({0})\n"),
        '{"u1": "hello there world", "u2": "call me bob"}',
        '#!MLF!#\n"*/u1.lab"\nhello\nthere\nworld\n.\n"*/u2.lab"\ncall\nme\nbob\n.\n',
        '#!MLF!#\n"a/u1.rec"\n0 5 h -1 hello\n5 9 ow -1\n9 12 dh -1 there\n12 15 w -2 world\n.\n'
        '"a/u2.rec"\n0 5 c -1 call\n5 7 m -1 me\n7 9 b -1 \\142ob\n///\n0 9 k -9 cobs\n.\n',
        "u1 [MUSIC PLAYING] hello there world\nu2 call me bob [ Silence ]\n",
    ],
)
def test_each_kind_of_file_on_either_side(content):
    assert counts(content, PLAIN) == (0, 6)
    if ".wav" not in content and ".mp3" not in content:
        assert counts(PLAIN, content) == (0, 6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rows("{}\tcaller\t{}\n"), "3 columns"),
        (rows("{},ann,{}\n"), "3 columns"),
        (rows("{}\tann\t0.0\t1.5\t{}\n"), "5 columns"),
        (rows("{} 0.0 1.5 {}\n"), "a start and an end"),
        (rows("{} ann 0:01 0:02 {}\n"), "a start and an end"),
        (rows("{} SPEAKER_00 {}\n"), "a speaker"),
        (rows("{} Ann: {}\n"), "a speaker"),
        (rows("{} 1 s 0.0 1.5 {}\n") + "u3 1 s bye\n", "ref:3: this line is not STM"),
        (rows("{} 1 s 2.0 1.5 {}\n"), "ends before it starts"),
        ('id,text\nu1,"hello\nu2,call me\n', "quotation marks"),
        ("id,text,speaker\nu1,hello, there,ann\n", "ref:2: more cells"),
        ('#!MLF!#\n"*/u1.lab"\nhello\n', "cut short"),
        ("u1\nu2 [noise]\n", "no reference has a word"),
        ("hello { there / their (u1)\n", "not closed"),
    ],
)
def test_what_cannot_be_read_is_refused(content, cause):
    assert cause in refusal("wer", write("ref", content), write("hyp", PLAIN))


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("a { b / c d / @ } (uh) (s-1)", "a c d (s-1)", (0, 4)),
        ("u a (uh) b", "u a b", (1, 3)),
        ("<s> a b </s> (u1)\n<s> c </s> (u2)", "a x (u1 -4120)\nc (u2 -3877)", (1, 3)),
        ("take 1\ta b\ntake 2\tc", "take_1 a b\ntake_2 c", (0, 3)),
        ("r A spk 0.00 2.00 <o,f0,male> a b", "r A 0.40 0.3 b\nr A -0.02 0.2 a", (0, 2)),
        ("r A 7 2.0 4.0 c\nr A 7 0.0 2.0 a (uh) b", "r a b c", (0, 4)),
        ("r A s 0.0 2.0 a\nr B t 0.0 2.0 b c", "r B 0.1 0.2 b 0.9\nr B 0.4 0.2 c 0.9", (1, 3)),
        (
            "r A s 0.0 1.0 a\nr A s 1.0 3.0 IGNORETIMESEGMENTINSCORING",
            "r A 0.1 0.2 a\nr A 2.0 0.2 b",
            (0, 1),
        ),
        ("r a 5", "r 1 0.1 0.2 a 0.9\nr 1 0.3 0.2 5 0.9", (0, 2)),
        ("u dial one 2 3 4\nv 1 2 3 4 5", "u dial one 2 3 5\nv 1 2 3 4 5", (1, 10)),
        ("call a b c\nother d", "call-10 c\nother-1 d\ncall-1 a\ncall-2 b", (0, 4)),
        ("call 1 s 0.0 9.0 a b c", "call-1 a\ncall-2 b\ncall-3 c", (0, 3)),
        (STEREO, "call-B_1 pay the bill\ncall-A_1 how can i help\ncall-A_2 of course", (0, 9)),
        (STEREO, MIXED, (0, 9)),
        (MIXED, "call-1-1 how can i help\ncall-2-1 pay the bill\ncall-1-2 of course", (0, 9)),
        ("u a", "u a\nu-2 b", (0, 1)),
        ("caf\u00e9 a\nx/1.wav b\ny/2.wav c", "CAFE\u0301 a\n1 b\ny/2.wav c", (0, 3)),
        ("id,ref,hyp\nu,a b,a c", "id,ref,hyp\nu,a b,a c", (1, 2)),
    ],
)
def test_how_the_sides_pair_up(reference, hypothesis, expected):
    assert counts(reference, hypothesis) == expected


@pytest.mark.parametrize("form", ["u{0} caller {1}\n", "u{0} ann f {1}\n", "u{0} {1} 3.{0}\n"])
def test_a_column_that_only_the_speech_shows_up_is_never_learnt(form):
    draw = random.Random(0)
    texts = [draw.sample(WORDS, 6) for _ in range(20)]
    lists = "".join(f"u{n} -1 {' '.join(noisy(draw, words))}\n" for n, words in enumerate(texts))
    said = "".join(form.format(n, " ".join(words)) for n, words in enumerate(texts))
    job = [write("hyp", lists), "--ref", write("ref", said)]
    assert "never heard" in refusal("wer", "ref", "hyp")
    assert "never heard" in refusal("tune", *job, "--corrections")
    assert "%WER" in wer(f"id text\n{said}", lists).stdout


def test_whispers_table_is_one_recording_in_milliseconds():
    path = write("talk.tsv", "start\tend\ttext\n0\t1500\tHello there.\n1500\t4000\tBye.\n")
    assert [u.place for u in rescoring.read(path)][1] == Place("talk", None, 1.5, 4.0)
    assert rescoring.wer({"talk": "hello there bye", "other": "a"}, path).errors == 1


def test_two_ids_for_one_reference_are_refused():
    assert "both U and u" in refusal("wer", write("r", "u a"), write("h", "U a\nu b"))


def test_a_nemo_result_is_its_prediction():
    said = {"u1": ("the ship sailed", "the sheep sailed"), "u2": ("the ship sailed home", "a b c")}
    rows = [{"audio_filepath": f"a/{id}.wav", "text": text} for id, (text, _) in said.items()]
    results = [
        row | {"pred_text": heard} for row, (_, heard) in zip(rows, said.values(), strict=True)
    ]
    manifest, output = ("\n".join(map(json.dumps, side)) for side in (rows, results))
    assert summary(manifest, output)["rate"] == summary(output, output)["rate"] == 71.43


@pytest.mark.parametrize("format", ["nbest", "jsonl", "text", "trn", "slf", "kaldi-text"])
def test_what_we_write_is_read_back(format):
    lists = write("lists", "u1 -2 -1 thanks (applause)\nu1 -1 -1 5 thanks (laughs)\nu2 -1 -1 bye\n")
    run("rescore", lists, "--lm-scale", 1, "--output-format", format, "-o", "out")
    assert rescoring.wer({"u1": "5 thanks (laughs)", "u2": "bye"}, "out").errors == 0


def spoken(*turns):
    """From (channel, start, end, text)."""
    return [
        transcript(f"call-{n}", text.split(), Place("call", channel, start, end))
        for n, (channel, start, end, text) in enumerate(turns, 1)
    ]


def with_times(id, channel, *turns):
    timed = [
        TimedWord(word, start + n / 10, start + (n + 1) / 10)
        for start, text in turns
        for n, word in enumerate(text.split())
    ]
    place = Place("call", channel, timed[0].begin, timed[-1].end)
    return transcript(id, [word.word for word in timed], place, timed)


def rates(reference, utterances):
    """(errors, length) by lmspn-wer, which rescoring must agree with."""
    references = References(write("ref", reference))
    tally = tally_of(references, utterances)
    measured = rescoring.wer("ref", utterances)
    assert (tally.rescored.errors, tally.rescored.length) == (measured.errors, measured.length)
    return measured.errors, measured.length


@pytest.mark.parametrize("reference", [STEREO, MIXED, MIXED.replace("call", "call 1 s 0.0 7.0")])
@pytest.mark.parametrize(("left", "right"), ["12", "01", "AB"])
def test_a_perfect_stereo_call_has_no_errors(reference, left, right):
    first, second, third = "how can i help", "pay the bill", "of course"
    turns = (left, 0, 1, first), (left, 6, 7, third), (right, 3, 4, second)
    assert rates(reference, spoken(*turns)) == (0, 9)
    channels = with_times("x", left, (0, first), (6, third)), with_times("y", right, (3, second))
    assert rates(reference, list(channels)) == (0, 9)


def test_channels_stay_apart():
    swapped = spoken(("2", 0, 2, "how can i help of course"), ("1", 2, 4, "pay the bill"))
    assert rates(STEREO, swapped) == (12, 9)
    assert rates("call B t 2.0 4.0 how can i help of course", swapped) == (0, 6)


def test_places_count_for_more_than_ids_that_happen_to_agree():
    heard = spoken((None, 0, 2, "a b"), (None, 2, 3, "c"))
    assert rates("id,recording,start,end,text\ncall-1,call,0,1,a\ncall-2,call,1,3,b c", heard) == (
        0,
        3,
    )
    assert rates("id,recording,start,end,text\ncall-2,call,2,3,c", heard) == (0, 1)
    assert rescoring.wer({"call": "a b c", "call-2": "d"}, heard).errors == 1


def test_a_lone_recording_needs_no_name_in_common():
    cues = "1\n00:00:00,000 --> 00:00:01,000\nA\n\n2\n00:00:01,000 --> 00:00:03,000\n<i>b c</i>\n"
    assert rates(cues, spoken((None, 0, 2, "a b"), (None, 2, 3, "x"))) == (1, 3)
    assert counts("talk a b c", cues) == counts(cues, "talk a b c") == (0, 3)
    assert "shares no" in refusal("wer", write("two", "x a\ny b"), write("cues", cues))


def test_ignored_stretches_are_obeyed_wherever_there_are_times():
    stm = (
        "call 1 s 0.0 2.0 a b\ncall 1 s 2.0 6.0 ignore_time_segment_in_scoring\ncall 1 s 6.0 7.0 c"
    )
    assert rates(stm, spoken((None, 0, 2, "a b"), (None, 1.8, 5, "x y"), (None, 5, 7, "c"))) == (
        0,
        3,
    )
    assert rates(stm, [with_times("call", None, (0, "a b"), (3, "x y"), (6, "c"))]) == (0, 3)
    assert "no times" in wer(stm, "call a b x y c").stderr


def test_systems_that_are_cut_differently_are_compared_by_recording():
    stm = "".join(f"r{n} 1 s {t}.0 {t + 1}.0 a\n" for n in range(10) for t in (0, 1))
    ctm = "".join(f"r{n} 1 {t}.2 0.2 a\n" for n in range(10) for t in (0, 1))
    found = summary(stm, ctm, "".join(f"r{n} a b\n" for n in range(10)))
    assert (found["utterances"], found["comparison"]["interval"]) == (20, [50, 50])


def sclite(reference, hypothesis):
    """Its counts, as we print them."""
    table = shell(f"sctk sclite -r {reference} -h {hypothesis} -D -o rsum stdout")
    _, words, _, sub, deleted, inserted, total, *_ = re.findall(
        r"\d+", re.search("Sum .*", table)[0]
    )
    return f"[ {total} / {words}, {inserted} ins, {deleted} del, {sub} sub ]"


@needs_sclite
@pytest.mark.parametrize("seed", range(3))
def test_trn_agrees_with_sclite(seed):
    draw = random.Random(seed)
    texts = [draw.choices(WORDS, k=12) for _ in range(50)]
    heard = [noisy(draw, words) for words in texts]
    for words in texts + heard[::3]:
        words.insert(draw.randrange(10), draw.choice(["(uh)", "(x)", "@", "{ y / z }"]))
    ours = wer(
        *(
            "".join(f"{' '.join(w)} (s-{n})\n" for n, w in enumerate(side))
            for side in (texts, heard)
        )
    )
    assert sclite("ref trn", "hyp0 trn -i rm") in ours.stdout


@needs_sclite
@pytest.mark.parametrize("seed", range(3))
def test_stm_and_ctm_agree_with_sclite(seed):
    draw, stm, ctm = random.Random(seed), "", ""
    for channel in ("one A", "one B", "two A"):
        for start in range(0, 100, 10):
            words = draw.choices(WORDS, k=6)
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if start == 50 else " ".join(words)
            stm += f"{channel} speaker {start + 1:.2f} {start + 8:.2f} <o,f0> {text}\n"
            heard = [*noisy(draw, words), draw.choice(["(uh)", "@", "z"])]
            times = sorted(draw.uniform(start, start + 9) for _ in heard)  # some in the gaps
            for time, word in zip(times, heard, strict=True):
                row, mark = f"{channel} {time:.3f} 0.1", f"{channel} * * <ALT"
                if draw.random() < 0.1:
                    ctm += f"{mark}_BEGIN>\n{row} q\n{mark}>\n{row} {word}\n{mark}_END>\n"
                else:
                    ctm += f"{row} {word}\n"
    ours = wer(stm, ctm)
    assert sclite("ref stm", "hyp0 ctm") in ours.stdout


def tally_of(references, utterances):
    tally, rescorer = Tally(references), rescoring.Rescorer(None, rescoring.Weights(lm_scale=1))
    for result in rescorer.rescore(references.matched(utterances)):
        tally.add(result, result.best())
    tally.report_unmatched()
    return tally


@pytest.mark.parametrize("cer", [False, True])
def test_segments_add_up_to_their_recording(cer):
    draw, said, rows, chosen = random.Random(3), {}, "", ""
    for recording in "abcdef":
        segments = {n: draw.choices(WORDS[:4], k=draw.randint(0, 4)) for n in range(12)}
        said[recording] = [word for words in segments.values() for word in words]
        for n in sorted(segments, key=str):
            first, second = (" ".join(noisy(draw, segments[n], 3)) for _ in range(2))
            rows += f"{recording}-{n} -2 0 {first}\n{recording}-{n} -1 0 {second}\n"
            chosen += f"{recording}-{n} {second}\n"
    tally = tally_of(References(said, cer), rescoring.read(write("lists", rows)))
    assert str(tally.rescored) == str(rescoring.wer(said, write("hyp", chosen), cer=cer))


def test_each_segment_gets_its_piece_of_the_reference():
    references = References({"call1": "The ship sailed home", "call2": "a b"})
    path = write("lists", "call1-1 0 the sheep\ncall1-2 0 sailed\ncall2-1 0 a b\n")
    ids = [utterance.id for utterance in references.matched(rescoring.read(path))]
    assert ids == ["call1-1", "call1-2", "call2-1"]
    assert references.words(references.find("call1-1"), []) == ["The", "ship"]
    assert references.edit_distances("call1-2", [["sailed"], ["sailed", "home"]]).tolist() == [1, 0]
    write("lists", path.read_text() + "call1-3 0 home\n")
    with pytest.raises(LmspnError, match="not adjacent"):
        list(references.matched(rescoring.read(path)))


def test_wrong_ids_are_refused_before_any_utterance_passes(monkeypatch):
    path = write("lists", "".join(f"u{n} 0 a b\n" for n in range(99)))
    assert len(list(References({"u98": "a"}).matched(rescoring.read(path)))) == 99
    with pytest.raises(LmspnError, match="shares no utterance id with the input: it has 'x'"):
        next(References({"x": "a"}).matched(rescoring.read(path)))
    monkeypatch.setattr(references_module, "_MAX_UNMATCHED_SIZE", 29)
    with pytest.raises(LmspnError, match="first 10 utterances"):
        next(References({"x": "a"}).matched(rescoring.read(path)))
    with pytest.raises(LmspnError, match="give one text"):
        References({"x": None})
