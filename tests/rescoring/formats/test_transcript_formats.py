"""One-best transcripts, as lists of one."""

import pytest

import rescoring
from lmspn import LmspnError
from rescoring.data.utterance import Place, TimedWord
from rescoring.formats.inputs import utterances_of
from tests.helpers import best, refusal, write


def texts(path, **options):
    return {u.id: " ".join(u.first_pass()) for u in rescoring.read(path, **options)}


@pytest.mark.parametrize(
    "expected",
    [
        {"u1": "pay the bill", "u2": "10 people", "u3": ""},
        {"u1": "", "u2": "a b"},
        {"u1": "yes", "u2": "No."},
        {"u1": "meet at 10:30"},
        {"u1": "well (laughs)", "u2": "so (coughs)"},
        {"#1": "hello", "#2": "there"},
    ],
)
def test_text_and_trn_are_detected(expected):
    assert best(write("t", "".join(f"{id} {text}\n" for id, text in expected.items()))) == expected
    assert (
        best(write("t", "".join(f"{text} ({id})\n" for id, text in expected.items()))) == expected
    )


@pytest.mark.parametrize(
    "line", ["pay the bill", "u1 -5 degrees", "1 2 3 4 5 6", "u1\t7", "u1 a.b"]
)
def test_doubtful_text_is_read_where_text_is_expected(line):
    id, *words = line.split()
    path = write("t", line)
    assert texts(path, expects_text=True) == texts(path, format="text") == {id: " ".join(words)}


def test_among_transcripts_a_comment_has_a_space():
    assert best(write("t", "# a note\nu1 a\n#b c\n")) == {"u1": "a", "#b": "c"}


def test_a_ctm_has_an_utterance_for_each_channel():
    path = write("c", ";; x\nr A 2.0 0.5 b 0.9\nr B 1.0 1.0 c\nr A 0.5 0.25 a\ns 1 0.0 1.0 @\n")
    first, second, silent = rescoring.read(path)
    assert (first.id, second.id, silent.id, silent.hypotheses) == ("r-A", "r-B", "s", [[]])
    assert first.place == Place("r", "A", 0.5, 2.5)
    assert first.timed == [TimedWord("a", 0.5, 0.75), TimedWord("b", 2.0, 2.5, 0.9)]


def test_icefall_has_both_sides():
    lines = ["ref=['A', \"DIDN'T\"]", "hyp=['A']", "timestamp_hyp=[(0.5, 0.9)]"]
    path = write("recogs", "".join(f"u:\t{line}\n" for line in lines) + "v:\tref=[]\nv:\thyp=b c\n")
    assert texts(path) == {"u": "A", "v": "b c"}
    assert texts(path, references=True) == {"u": "A DIDN'T", "v": ""}
    assert next(rescoring.read(path)).timed == [TimedWord("A", 0.5, 0.9)]
    assert "no `hyp=`" in refusal("rescore", write("refs", f"u:\t{lines[0]}\n"))


def test_python_callers_may_give_a_mapping():
    given = {"u": "a b", 7: [("a", -1), ("b", -2)], "quiet": []}
    found = {u.id: (u.hypotheses, u.acoustic.tolist()) for u in utterances_of(given)}
    assert found == {
        "u": ([["a", "b"]], [0]),
        "7": ([["a"], ["b"]], [-1, -2]),
        "quiet": ([[]], [0]),
    }
    for bad in (["a b"], {"u": ["a1", "b2"]}, {"u": None}, 3):
        with pytest.raises(LmspnError, match="text, score"):
            list(utterances_of(bad))
