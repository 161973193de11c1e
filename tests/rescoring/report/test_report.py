import re
from pathlib import Path

import pytest

import lmspn
import rescoring
from rescoring.data.results import Change
from rescoring.report.page import Report
from tests.helpers import run, write


def report(*arguments, scale=10):
    run("rescore", *arguments, *["--lm-scale", scale] * bool(scale), "--report", "r.html")
    return Path("r.html").read_text()


def unfolded(page):
    """What shows before anything is opened."""
    return re.sub(
        "<details( id=[^>]*)?>.*?</details>", "", page.split("<body>")[1], flags=re.DOTALL
    )


def test_opens_with_the_verdict_and_the_changes(toy):
    nbest = write("n.txt", "good -1 -1 b a\ngood -2 -1 a b\nbad -1 -1 b b\nbad -2 -1 a b\n")
    page = report(nbest, "--kn5", toy, "--ref", write("r.txt", "good a b\nbad b b\n"))
    shown = unfolded(page)
    assert shown.strip().startswith("<h1>The word error rate fell from 50.00% to 25.00%</h1>")
    assert "too few utterances" in shown
    assert "The oracle is" in shown
    assert "An arrow leads" in shown
    helped, hurt = shown.split("Most helped")[1].split("Most hurt")
    assert "<bdi>good</bdi> <small>2 errors fewer" in helped
    assert "<bdi>bad</bdi> <small>1 error more" in hurt
    assert "<del>b</del> <ins><u>a</u></ins> b" in hurt
    for folded in ("<ins>a<i>-0.5</i></ins>", "<code>lm_scale=10</code>"):
        assert folded in page
        assert folded not in shown


def test_automatic_weights_are_given_as_ranges(toy):
    nbest = write("n.txt", "u -1 b a\nu -1.1 a b\nv -1 a b a b\nv -9 b\n")
    page = report(nbest, "--kn5", toy, scale=None)
    weights = [r.weights["new_lm"] for r in rescoring.Rescorer(lmspn.load(kn5=toy)).rescore(nbest)]
    low, high = sorted(weights)
    assert f"new_lm={(low + high) / 2:.3g}</code> ({low:.3g} to {high:.3g})" in page


@pytest.mark.parametrize(("options", "shown"), [([], "-65.47"), (["--beam", 0.1], "pruned")])
def test_lattice_shows_what_the_first_pass_path_now_scores(options, shown, toy):
    lattice = write("lat", "u\n0 1 b 0,1,\n1 3 a\n0 2 a 0,1.5,\n2 3 b\n3\n\n")
    assert f"<b>{shown}</b>" in report(lattice, "--kn5", toy, "--old-lm-weight", 0, *options)


def test_marks_and_counts_the_errors_that_remain(toy):
    nbest = write("n.txt", "u -1 -1 b a\nu -2 -1 a b\nsame -1 -1 b\n")
    page = report(nbest, "--kn5", toy, "--ref", write("r.txt", "u A, c.\nsame c\n"))
    assert "<bdi>c</bdi> → <bdi>b</bdi></th><td>2</td>" in page
    assert "A, <u>c.</u>" in page


def test_unspaced_text_shows_the_characters_that_changed():
    nbest = write("n.txt", "u -2 -1 今天天汽很好\nu -1 -1 今天天气很好\n")
    page = report(nbest, "--ref", write("r.txt", "u 今天 天气 很 好\n"))
    assert "The character error rate fell from 16.67% to 0.00%" in page
    assert "今天天<del><u>汽</u></del><ins>气</ins>很好" in page


def test_a_long_text_is_cut_down_to_its_changes(toy):
    far = " ".join(f"w{n}" for n in range(3000))
    page = report(write("n.txt", f"u -2 -1 {far} x {far}\nu -1 -1 {far} y {far}\n"))
    assert re.search("… w2988 .* w2999 <del>x</del> <ins>y</ins> w0 .* w11 +…", page)
    assert "w1500" not in page


def test_names_models_terms_and_the_source_of_each_change(monkeypatch):
    weights = rescoring.Weights(terms={"own": 0.25})
    rescorer = rescoring.Rescorer(None, weights, terms={"own": lambda texts: [0, 100]})
    [result] = rescorer.rescore({"u": [("a kat", -1), ("a cat", -2)]})
    page = Report(None, None, [], ["kn5: <my>.arpa"])
    monkeypatch.setattr(type(result), "changes", lambda _: [Change(1, "kat", "cat", "spelling")])
    page.add(result, None)
    html = page.html([])
    assert "kn5: &lt;my&gt;.arpa" in html
    assert '<bdi>kat</bdi> → <bdi>cat</bdi></th><td>1</td><td class="text">learnt spelling' in html
    assert "a <del>kat</del> <ins>cat</ins><sup>&nbsp;learnt spelling </sup>" in html
    assert '<th>own</th><td class="text">0.25</td><td>0.00</td><td>100.00</td>' in html
    assert "<code>own=0.25</code>" in html


def test_a_combination_shows_what_each_system_said():
    texts = {
        "one": "we set sail at dawn",
        "two": "we set sale at dawn",
        "<i>": "we get sail at dawn",
    }
    page = report(
        *(write(name, f"u1 {text}\n") for name, text in texts.items()), "--combine", scale=None
    )
    assert "<h1>3 systems differed in 2 places</h1>" in page
    said = "sail<span><bdi>sail</bdi><small>one, &lt;i&gt;</small><bdi>sale</bdi><small>two</small>"
    assert said in page


def test_a_lattices_baseline_does_not_move_with_our_scale():
    lattice = write("lat", "u\n0 1 a 0,15,\n0 1 b 1,0,\n1\n\n")
    for scale in (10, 20):
        said = run("rescore", lattice, "--lm-scale", scale, "--ref", write("r", "u b")).stderr
        assert re.search(r"first pass  %WER 0.00 .* at LM scale 10\)", said)
    assert "rescored    %WER 100.00" in said


def test_users_text_stays_text(toy):
    tag = "<script>alert(1)</script>"
    nbest = write("n.txt", f"{tag} -1 -1 {tag} {{{{7*7}}}}\n{tag} -1 -1 a b\n")
    page = report(nbest, "--kn5", toy, "--ref", write("r.txt", f"{tag} x{tag}\n"))
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "{{7*7}}" in page


def test_stays_small(toy):
    nbest = write("n.txt", "".join(f"u{n} -1 -1 b a\nu{n} -2 -1 a b\n" for n in range(3000)))
    page = report(nbest, "--kn5", toy)
    assert "20 of 3,000" in page
    assert len(page) < 50_000
