"""Lists as each decoder writes them."""

import json
import math
import re

import pytest

import rescoring
from tests.helpers import LN10, best, hypotheses, invoke, refusal, run, transcripts, write


def read(*arguments):
    rows = hypotheses(*arguments, "--lm-scale", 0)
    return [(r["id"], r["text"], round(r["acoustic"], 4), round(r["first_lm"], 4)) for r in rows]


def skipping(path, cause):
    result = invoke("rescore", path, "--output-format", "text")
    assert result.exit_code == 1 and cause in result.stderr
    return transcripts(result.stdout)


def test_espnet_ranks_are_in_numeric_order_and_may_lack_an_utterance():
    for rank in (1, 2, 10):
        folder, short = f"d/logdir/output.1/{rank}best_recog", rank == 1
        write(f"{folder}/text", f"u W{rank}\n" + "v \n" * short)
        write(f"{folder}/score", "u tensor(-3.1235, device='cuda:0')\n" + "v 0.0\n" * short)
    expected = [("u", f"W{rank}", -3.1235, 0) for rank in (1, 2, 10)] + [("v", "", 0, 0)]
    assert read("d") == read("d/logdir") == read("d/logdir/output.1") == expected
    write("d/logdir/output.1/1best_recog/score", "u -1\n")
    assert "no row for v" in refusal("rescore", "d")


def test_kaldi_tables_lose_only_their_last_dash(toy):
    write("d/words_text", "sw-A-12-1 1 2\nsw-A-12-10\nsw-A-12-2 2\n")
    write("d/ac_cost", "sw-A-12-1 1\nsw-A-12-10 1\nsw-A-12-2 1\n")
    write("d/lm_cost", "sw-A-12-1 3.763\nsw-A-12-10 4\nsw-A-12-2 5\n")
    words = ["--words", write("words.txt", "<eps> 0\na 1\nb 2\n")]
    assert read("d", *words) == [
        ("sw-A-12", "a b", -1, -3.763),
        ("sw-A-12", "b", -1, -5),
        ("sw-A-12", "", -1, -4),
    ]
    first = hypotheses("d", *words, "--kn5", toy, "--old-lm", toy, "--lm-scale", 10)[0]
    assert first["lm"] == pytest.approx(-3.763)
    assert "--words" in refusal("rescore", "d", "--kn5", toy, "--old-lm", toy)


def test_kaldi_linear_lattices_are_a_list():
    archive = write("n", "s-7-1\n0 1 a 1,2,\n1\n\ns-7-2\n0 1 b 3,4,\n1\n\n")
    assert read(archive) == [("s-7", "a", -2, -1), ("s-7", "b", -4, -3)]
    assert best(archive, "--format", "kaldi") == {"s-7-1": "a", "s-7-2": "b"}


def test_srilm_forms():
    bytelog = 1024 / 10000.5
    entry = "{} ( st: {} et: {} g: {} a: {} )".format
    backtrace = [
        entry("a", 0, 0.5, -10, -90),
        entry("ah", 0, 0.2, 0, -40),
        entry("b", 0.5, 1, -20, -50),
    ]
    write("d/1.score.gz", "-10 -2 2 <s> a b </s>\n")
    write("d/2.nbest", "NBestList1.0\n(-100) a -pau- b\n")
    write("d/3 x", f"NBestList2.0\n(-170) {' '.join(backtrace)}\n")
    assert read("d") == [
        ("1", "a b", round(-10 * LN10, 4), round(-2 * LN10, 4)),
        ("2", "a b", round(-100 * bytelog, 4), 0),
        ("3_x", "a b", round(-140 * bytelog, 4), round(-30 / 8 * bytelog, 4)),
    ]


def test_nemo_beams_follow_their_manifest():
    manifest = write(
        "m.json",
        '{"audio_filepath": "/x/u.wav", "text": "null"}\n'
        '{"audio_filepath": "v.wav", "text": "a"}\n',
    )
    beams = write("b.tsv", 'null\t-1\nnan\t-2\n\t-3\n"a\t-4\n')
    expected = [("u", "null", -1, 0), ("u", "nan", -2, 0), ("v", "", -3, 0), ("v", '"a', -4, 0)]
    assert read(beams, "--manifest", manifest) == expected
    assert "[ 1 / 2," in run("rescore", beams, "--manifest", manifest, "--ref", manifest).stderr
    assert "--manifest" in refusal("rescore", beams)
    assert "5 rows" in refusal("rescore", write("b.tsv", "a\t-1\n" * 5), "--manifest", manifest)


def test_decipher_scores_hold_their_lm_weight():
    word = "{} ( st: {} et: {} g: {} a: {} )".format
    the = word("the", 0, 0.2, -200, -400)
    rows = [
        f"(-1400) {the} {word('cat', 0.21, 0.5, -200, -600)}",
        f"(-1400) {the} {word('mat', 0.21, 0.5, -133, -999)}",  # a tie, by the total
        f"(-1500) {the} {word('hat', 0.21, 0.5, -100, -800)}",
    ]
    found = hypotheses(write("u", "\n".join(["NBestList2.0", *rows])))
    assert [row["text"] for row in found] == ["the cat", "the mat", "the hat"]
    totals = [row["total"] * 10000.5 / 1024 for row in found]
    assert totals == pytest.approx([-1400, -1400, -1500])


@pytest.mark.parametrize(
    ("beams", "choice", "warned"),
    [
        (
            "the company expects a loss\t-3.5\nthe company\t-3\n",
            "the company expects a loss",
            False,
        ),
        ("stocks fell\t-9\nthe company\t-3\n", "the company", True),
    ],
)
def test_transducer_beams_are_sorted_by_score_over_length(beams, choice, warned):
    job = [write("b.tsv", beams), "--manifest", write("m.json", '{"audio_filepath": "a.wav"}')]
    result = run("rescore", *job, "--output-format", "text")
    assert (result.stdout, "Warning" in result.stderr) == (f"a {choice}\n", warned)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("u -11.5 -8.1 -19.6 the company\nu -12.5 -8.3 -20.8 a company\n", "another score"),
        ("u -11.5 -8.1 0.93 the company\nu -12.5 -8.3 0.07 a company\n", "another score"),
        ("u -11.5 the company -8.1\nu -12.5 a company -8.3\n", "last column"),
        ("u 1 -11.5 the company\nu 2 -52.5 a company\nv 1 -3 a\n", "rank"),
        ("u 0 the company\nu 1 a company\n", "rank"),
        ("u -1 -2 1 the company\nu -2 -2 2 a company\n", "rank"),
        ("u -1 -2 2 the company\nu -2 -2 1 accompany\n", "column 4"),
        ("u -11 -8,1 the company\n", "not a score"),
    ],
)
def test_a_stray_column_is_named(content, cause):
    assert cause in refusal("rescore", write("n", content))


def test_a_spreadsheets_quotes_are_not_words():
    assert best(write("n", 'u\t-1\t-2\t"well, ""a"" b"\nv\t-1\t-2\tc\n'))["u"] == 'well, "a" b'
    assert best(write("n", '"u"\t"-1"\t"-2"\t"a b"\n')) == {"u": "a b"}
    assert best(write("n", 'u\t-1\t-2\t"a b"\n')) == {"u": '"a b"'}
    assert best(write("n", "u\t-1\t-2\ta\nTotal\t-1\t-2\t\n")) == {"u": "a"}


def test_words_may_be_numbers():
    assert best(write("n", "u -1 -1 3.5 percent\nu -2 -1 3.5 per cent\n")) == {"u": "3.5 percent"}
    assert best(write("n", "u -1 -1 4 2 7\nu -2 -1 4 2\n")) == {"u": "4 2 7"}
    assert best(write("n", "u -1 -1 -5 degrees\n"), "--format", "plain") == {"u": "-5 degrees"}


def test_joined_lists_and_impossible_hypotheses():
    path = write("n", "\ufeffu -1 -2 the\n\ufeffv -inf -2 a\nv -3 -2 b\nv -3.4e38 -2 c\n")
    assert {u.id: u.acoustic.tolist() for u in rescoring.read(path)} == {
        "u": [-1],
        "v": [-math.inf, -3, -math.inf],
    }


@pytest.mark.parametrize("format", ["nbest", "jsonl", "trn", "slf", "kaldi-text"])
@pytest.mark.parametrize("ids", [["#12", "b"], ["#"], ["7", "N=3"]])
def test_what_we_write_we_read(format, ids):
    scored = [["it was", -1], ["at", -math.inf], ["is", -2]]
    path = write("n.json", json.dumps(dict.fromkeys(ids, scored)))
    run("rescore", path, "--output-format", format, "-o", "out")
    assert best("out") == dict.fromkeys(ids, "it was")


@pytest.mark.parametrize("format", ["slf", "kaldi-text"])
def test_a_description_stays_one_label_in_a_lattice(format):
    run("rescore", write("n", "u -1 a [MUSIC PLAYING] b\n"), "--output-format", format, "-o", "out")
    assert best("out") == {"u": "a b"}


def test_a_missing_job_is_reported():
    write("dec/num_jobs", "3\n")
    for job in (1, 3):
        write(f"dec/lat.{job}.gz", f"u{job}\n0 1 a\n1\n\n")
    write("esp/logdir/keys.2.scp", "v v.wav\n")
    write("esp/logdir/output.1/1best_recog/text", "#1 a\n")
    write("esp/logdir/output.1/1best_recog/score", "#1 -1\n")
    assert skipping("dec", "lat.2.gz is missing") == {"u1": "a", "u3": "a"}
    assert skipping("esp", "output.2 is missing") == {"#1": "a"}
    write("esp/logdir/output.2/1best_recog/text", "")
    write("esp/logdir/output.2/1best_recog/score", "")
    assert skipping("esp", "lacks 1 of the utterances, such as v") == {"#1": "a"}


SLF_LINKS = "N=3 L=3\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W=a\nJ=1 S=1 E=2 W=b\nJ=2 S={} E={} W=c a=-1\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.slf", SLF_LINKS.format(1, 1), "utterance bad: the lattice has a cycle"),
        ("bad.slf", SLF_LINKS.format(2, 0), "utterance bad: the lattice has a cycle"),
        ("bad.txt", "bad\n0 1 a\n1 0 b\n1\n\n", "utterance bad: the lattice has a cycle"),
        ("bad.txt", "\n", "the file is empty"),
        ("more/v.txt", "v -1 a\n", "more is not read"),
    ],
)
def test_a_run_goes_on_past_what_it_skips(name, content, cause):
    write("d/good.slf", SLF_LINKS.format(0, 2))
    write(f"d/{name}", content)
    assert skipping("d", cause) == {"good": "a b"}


@pytest.mark.parametrize(
    ("head", "row"), [("u\n", "0 1 a\n"), ("N=2 L=1\n", "J=0 S=0 E=1\n"), ("V=1\n", "I=0\n")]
)
def test_a_lattice_is_refused_as_soon_as_its_count_is_passed(monkeypatch, head, row):
    monkeypatch.setattr("rescoring.formats.kaldi.archives.MAX_INPUT_ARCS", 1500)
    path = write("big", (head + row * 1501).encode() + b"\xff\n")  # never reached
    assert re.search("arcs. Prune|than the header claims", refusal("rescore", path))


def test_wenet_lists():
    path = write(
        "r", "wav a\ncandidate -2.4 x y\ncandidate -2.9 x\nwav quiet\nwav b\ncandidate -1 z\n"
    )
    expected = [("a", "x y", -2.4, 0), ("a", "x", -2.9, 0), ("quiet", "", 0, 0), ("b", "z", -1, 0)]
    assert read(path) == expected


def test_an_id_may_start_with_a_hash():
    path = write("n", "# run 2\n#id score text\n#1 -1 a\n#two -1.5 b\nu3 -1 c\n")
    assert best(path) == {"#1": "a", "#two": "b", "u3": "c"}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("Frames 60\n#\nNodes 4 (NODEID WORD STARTFRAME)\n0 </s> 50 59 59\n", "-outlatfmt htk"),
        ("name utt1\nnodes 3 NULL ship NULL\ninitial 0\n", "lattice-tool"),
        ("T-0\tthe ship\nH-0\t-0.31\tthe sheep\nD-0\t-0.31\tthe sheep\n", "fairseq"),
        (b"\xd6\xfd\xb2\x7e\x06\0\0\0vector", "FST"),
        (b"u-1 \0B\x04\x02\0\0\0", "ark,t:"),
        ("id;score;text\nu;-1,5;the ship\n", "CSV"),
        (b"RIFF\x24\0\0\0WAVEfmt ", "--format audio"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, named):
    assert named in refusal("rescore", write("input", content))


def test_binary_kaldi_tables_are_named():
    for name in ("words_text", "ac_cost", "lm_cost"):
        write(f"d/{name}", b"u-1 \0B\x04\x02\0\0\0")
    assert "ark,t:" in refusal("rescore", "d")


def test_a_year_after_an_id_is_not_taken_for_a_score():
    assert "score or a word" in refusal("rescore", write("text.txt", "u1 2020 was a good year\n"))
