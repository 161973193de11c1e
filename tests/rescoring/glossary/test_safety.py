import pytest

import rescoring
from rescoring.review.rows import SUGGESTION, rows_of
from tests.helpers import best, write


def outcome(text, entries):
    """(the text that is written, the suggestions)."""
    [result] = rescoring.Rescorer(None, boost=entries.split(";")).rescore({"u": text})
    rows = rows_of(result, result.best())
    return " ".join(result.best()), [row.edit[1:] for row in rows if row.source == SUGGESTION]


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("Meet me on the fourteenth floor, or the thirtieth floor.", "Thirteenth Floor"),
        ("We reviewed the P&L with the M&A team.", "Sarah Poole;Ken Mau"),
        ("We compared GPT-4 with GPT-4o, and the Pixel 8a.", "GPT-4;Pixel 8"),
        ("The labs show hypokalemia and hypoglycemia.", "hyperkalemia;hyperglycemia"),
        ("She is afebrile, and was extubated.", "febrile;intubated"),
        ("He has type I diabetes.", "Type II diabetes"),
        ("The clause is enforceable, and the cyst non-malignant.", "unenforceable;malignant"),
        ("The BOMs and EIPs went out, and the web hooks failed.", "BOM;BMS;EIP;EEPs;webhook"),
        ("Edit grafana.ini in /etc/grafana, or see kubernetes.io now.", "Grafana;Kubernetes"),
        ("Mail graphana@example.org, or pass --graphana to it.", "Grafana"),
        ("Deploy over SSH or ssh, and ask the LLMs.", "zsh;LMS"),
    ],
)
def test_what_would_change_the_meaning_is_not_even_suggested(text, entries):
    assert outcome(text, entries) == (text, [])


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (
            "She takes hydrocodone, citalopram and clonidine.",
            "dihydrocodeine;escitalopram;Klonopin",
        ),
        ("Continue the prednisone, Humalog and pertuzumab.", "prednisolone;Humulin;bortezomib"),
        ("Danielle Smith met Erica Johnson.", "Daniel Smith;Eric Johnson"),
        ("We met Jesse Kinlenn there.", "Mary Kinlen"),
        ("A kestrel hovers over the sheaves.", "Tom Hoover;Luis Chavez"),
        ("It showed seminiferous tubule degeneration.", "testicular tissue cryopreservation"),
        ("He was not able to swim in the pool.", "Notable;Poole"),
        ("伤者被送往位于市中心的医院。这项服务经常中断。", "王伟;吴京"),
    ],
)
def test_correct_text_that_is_merely_near_an_entry_stays(text, entries):
    assert outcome(text, entries)[0] == text


def test_a_near_miss_is_suggested_and_a_homophone_is_written():
    assert outcome("Ask Kovalchik about Graphana.", "Kowalczyk;Grafana") == (
        "Ask Kovalchik about Grafana.",
        [("Kovalchik", "Kowalczyk")],
    )


def test_a_surname_alone_mends_an_unknown_word():
    found = outcome("Ask Okonko or Thibodo for it.", "Chidi Okonkwo;Marie Thibodeaux")
    assert found == ("Ask Okonkwo or Thibodeaux for it.", [])


def test_the_recognisers_own_list_is_evidence():
    names = write("g", "Kowalczyk\n")
    lists = "a -1 ask kovalchik now\na -2 ask kowalczyk now\nb -1 ask kovalchik now\nb -2 ask me\n"
    found = best(write("n.txt", lists), "--boost", names)
    assert found == {"a": "ask kowalczyk now", "b": "ask kovalchik now"}


@pytest.mark.parametrize("banned", ["Okonkwo\t0", "Okonkwo -2", "okonkwo:-1.5"])
def test_an_entry_weighted_zero_or_less_is_never_written(banned):
    text = "Ask Okonko about it."
    assert outcome(text, "Chidi Okonkwo")[0] == "Ask Okonkwo about it."
    assert outcome(text, f"Okonkwo;Chidi Okonkwo;{banned}") == (text, [])
