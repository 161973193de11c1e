import zipfile
from pathlib import Path

import pytest

import rescoring
from rescoring.glossary.entries import Glossary
from tests.helpers import best, refusal, run, workbook, write

PEOPLE = ["Chidi Okonkwo", "Marie Thibodeaux"]


def entries(path):
    return list(Glossary(path).entries.values())


@pytest.mark.parametrize(
    "content",
    [
        "Staff list 2026\nEmployee ID,Name\nE001,Chidi Okonkwo\nE002,Marie Thibodeaux\n",
        "Staff,,\n,,\nFirst name,Last name,Email\nChidi,Okonkwo,c@x\nMarie,Thibodeaux,m@x\n",
        "sep=;\r\nTEAM;FULL NAME\r\nSales;Chidi Okonkwo\r\n;\r\nLegal;Marie Thibodeaux\r\n",
        "E001,Sales,Chidi Okonkwo\nE002,Sales,Marie Thibodeaux\n",
        "Name\nChidi Okonkwo\nMarie Thibodeaux\n",
        "Chidi Okonkwo,5\nAcne,0\nMarie Thibodeaux,2\n",
        "Name,From,To\nChidi Okonkwo,Lagos,Leeds\nMarie Thibodeaux,Metz,Lyon\n",
        "Name,Weight\nChidi Okonkwo,2E+00\nAcne,0E+00\nMarie Thibodeaux,\n",
        "Name,Floor\nChidi Okonkwo,0\nMarie Thibodeaux,2\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_gives_its_column_of_names(content, encoding):
    Path("g.csv").write_bytes(content.encode(encoding))
    assert entries("g.csv") == PEOPLE


@pytest.mark.parametrize("rest", ["", ",drug"])
def test_an_entry_is_not_taken_for_a_header(rest):
    names = ["David", "Microsoft Word", "Suriname", "Ozempic"]
    assert entries(write("g.csv", "".join(f"{name}{rest}\n" for name in names))) == names


def test_a_workbook_is_read_as_its_table():
    workbook("g.xlsx", [["Staff"], ["No", "Name"], ["1", PEOPLE[0]], ["2", PEOPLE[1]]])
    assert entries("g.xlsx") == PEOPLE
    assert "g2.xlsx" in refusal("rescore", write("t", "u a\n"), "--boost", write("g2.xlsx", "a\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.txt", "cube control => kubectl\nsequel, see quill -> SQL\n"),
        ("g.csv", "Heard,Written\ncube control,kubectl\nsequel,SQL\n"),
        ("g.csv", "correct;wrong\nkubectl;cube control\nSQL;sequel\n"),
        (
            "g.txt",
            "Phrase\tSoundsLike\tIPA\tDisplayAs\ncube-control\t\t\tkubectl\nS.Q.L.\tsequel\t\tSQL\n",
        ),
    ],
)
def test_rules_are_always_applied(name, content):
    text = write("t.txt", "u Run Cube Control, then sequel's tests. A cube. Control it.\n")
    right = "Run kubectl, then SQL's tests. A cube. Control it."
    assert best(text, "--format=text", "--boost", write(name, content)) == {"u": right}
    assert "source: rule 3" in run("rescore", text, "--format=text", "--boost", name).stderr


def test_two_unnamed_columns_are_rules_only_if_their_order_is_plain():
    glossary = Glossary(write("g.csv", "cooper netties,Kubernetes\ngraph ana,Grafana\n"))
    assert [*glossary.rules.values()] == [
        ("cooper netties", "Kubernetes"),
        ("graph ana", "Grafana"),
    ]
    table = write("g.csv", "Kubernetes,Coopernetes\nGrafana,Graphana\n")
    assert "`heard` and `written`" in refusal("rescore", write("t", "u a\n"), "--boost", table)


def test_a_rule_does_not_double_what_is_written_and_two_cannot_conflict():
    rescorer = rescoring.Rescorer(None, boost=["Acme => Acme Corp"])
    assert rescorer.rank([("acme or Acme Corp", 0.0)])[0].text == "Acme Corp or Acme Corp"
    text = write("t", "u a\n")
    assert "g:2: 'a' has two rules" in refusal("rescore", text, "--boost", write("g", "a=>b\na=>c"))
    assert "g:1: write a rule as" in refusal("rescore", text, "--boost", write("g", "a =>\n"))


def test_notes_and_slides_give_their_rare_terms():
    lines = [
        "Agenda",
        "Today we ask Chidi Okonkwo to move the dashboards to Grafana.",
        "The tokenizer is slow, so see https://wiki.example.org/zorblax for the plan.",
    ]
    with zipfile.ZipFile("g.pptx", "w") as slides:
        body = "".join(f"<a:p><a:r><a:t>{line}</a:t></a:r></a:p>" for line in lines)
        slides.writestr("ppt/slides/slide1.xml", f'<sld xmlns:a="a">{body}</sld>')
    for name in ("g.pptx", write("g.txt", "\n".join(lines))):
        assert sorted(entries(name)) == ["Chidi Okonkwo", "Grafana", "tokenizer"]
        done = run(
            "rescore", write("t.txt", "u Open Graphana now.\n"), "--format=text", "--boost", name
        )
        assert done.stdout == "u Open Grafana now.\n"
        assert f"terms taken from {name}: Chidi Okonkwo, Grafana, tokenizer" in done.stderr
