import re
from pathlib import Path

import pytest

import rescoring
from rescoring.data.results import Change
from rescoring.evaluation.report import Report
from tests.helpers import run, write


def report(*arguments):
    run("rescore", *arguments, "--report", "r.html")
    return Path("r.html").read_text()


def test_shows_helped_and_hurt_with_word_scores(toy):
    nbest = write("n.txt", "good -1 -1 b a\ngood -2 -1 a b\nbad -1 -1 b b\nbad -2 -1 a b\n")
    page = report(nbest, "--kn5", toy, "--ref", write("r.txt", "good a b\nbad b b\n"))
    helped, hurt = page.split("Most helped")[1].split("Most hurt")
    assert "<h3>good <small>errors removed: 2" in helped
    assert "<h3>bad <small>errors added: 1" in hurt
    assert "<ins><u>a</u><i>-0.5</i></ins>" in hurt
    assert "too few utterances" in page


@pytest.mark.parametrize(("options", "shown"), [([], "-65.47"), (["--beam", 0.1], "pruned")])
def test_lattice_shows_what_the_first_pass_path_now_scores(options, shown, toy):
    lattice = write("lat", "u\n0 1 b 0,1,\n1 3 a\n0 2 a 0,1.5,\n2 3 b\n3\n\n")
    assert f"<td>{shown}</td>" in report(lattice, "--kn5", toy, "--old-lm-weight", 0, *options)


def test_marks_and_counts_the_errors_that_remain(toy):
    nbest = write("n.txt", "u -1 -1 b a\nu -2 -1 a b\nsame -1 -1 b\n")
    page = report(nbest, "--kn5", toy, "--ref", write("r.txt", "u A, c.\nsame c\n"))
    assert "<bdi>c</bdi> → <bdi>b</bdi></th><td>2</td>" in page
    assert "A, <u>c.</u>" in page
    assert re.findall("<u>(.*?)</u>", page.split("<h4>Rescored")[1]) == ["b"]


def test_counts_characters_when_asked(toy):
    nbest = write("n.txt", "u -1 -1 b a\nu -2 -1 a b\n")
    page = report(nbest, "--kn5", toy, "--cer", "--ref", write("r.txt", "u ab xy\n"))
    assert "CER %" in page
    assert "<th>Rescored</th><td>50.00</td><td>2 / 4</td>" in page
    assert "ab <u>xy</u>" in page


def test_names_models_terms_and_the_source_of_each_change(monkeypatch):
    weights = rescoring.Weights(terms={"own": 0.25})
    rescorer = rescoring.Rescorer(None, weights, terms={"own": lambda texts: [0, 100]})
    [result] = rescorer.rescore(rescoring.read(write("n.txt", "u -1 a kat\nu -2 a cat\n")))
    page = Report(rescorer, None, [], ["kn5: <my>.arpa"])
    monkeypatch.setattr(type(result), "changes", lambda _: [Change(1, "kat", "cat", "spelling")])
    page.add(result, None)
    html = page.html()
    assert "kn5: &lt;my&gt;.arpa" in html
    assert "Changes: 1 by respelling." in html
    assert "At word 2, <del>kat</del> became <ins>cat</ins> by respelling." in html
    assert re.search(r"<th>own \(. 0.25\)</th>.*<td>100.00</td><td>25.00</td>", html, re.DOTALL)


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
    assert "20 of 3000" in page
    assert len(page) < 50_000
