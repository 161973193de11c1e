import csv
import io
import random
from pathlib import Path

import pytest

from rescoring.data.edits import edited, edits_between
from tests.helpers import refusal, run, workbook, write

TEXT = "007 Ask Kovalchik about Graphana, José.\n008 Kovalchik and Kovalchik agreed.\n"
SUBTITLES = "1\n00:01:05,000 --> 00:01:07,000\n<i>Ask Kovalchik about Graphana.</i>\n\n"


def listed(path, *options):
    names = write("g.txt", "Kowalczyk\nGrafana\n")
    done = run("rescore", path, "--boost", names, "--changes", "c.csv", *options)
    with open("c.csv", encoding="utf-8-sig", newline="") as file:
        return done, list(csv.DictReader(file))


def save(rows, encoding="utf-8", **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    Path("c.csv").write_bytes(file.getvalue().encode(encoding))


@pytest.mark.parametrize("seed", range(20))
def test_edits_turn_one_text_into_the_other(seed):
    draw, words = random.Random(seed), ["a", "b,", "(a)", "b-a", "清", "清河", "河桥。", "-"]
    for _ in range(100):
        old, new = (draw.choices(words, k=draw.randint(1, 6)) for _ in range(2))
        edits = edits_between(old, new)
        assert edited(" ".join(old), edits) == " ".join(new)
        assert all(side and side == side.strip() for edit in edits for side in edit[1:])


def test_changes_and_suggestions_are_listed_and_the_same_file_makes_the_same_changes():
    done, rows = listed(write("t.txt", TEXT), "--format=text")
    assert [(row["id"], row["before"], row["after"], row["apply"]) for row in rows] == [
        ("007", "Kovalchik", "Kowalczyk", "no"),
        ("007", "Graphana", "Grafana", "yes"),
        *[("008", "Kovalchik", "Kowalczyk", "no")] * 2,
    ]
    assert rows[1]["context"] == "Ask Kovalchik about [Graphana], José."
    assert "suggestions, which were not applied: 3" in done.stderr
    assert run("rescore", "t.txt", "--format=text", "--apply", "c.csv").stdout == done.stdout


@pytest.mark.parametrize("way", ["utf-8-sig", "utf-16", "cp1252", "xlsx"])
def test_exactly_the_accepted_changes_are_made_as_a_spreadsheet_saves_them(way):
    _, rows = listed(write("t.txt", TEXT), "--format=text")
    for row, answer in zip(rows, ["Yes", "FALSE", "", "x"], strict=True):
        row.update(apply=answer, id=row["id"].lstrip("0"))
    rows[0]["after"] = "Kowalczyk-Müller"
    if way == "xlsx":
        workbook("c.xlsx", [list(rows[0]), *(row.values() for row in rows)])
    else:
        save(rows[::-1], way, delimiter="\t" if way == "utf-16" else ";")
    done = run(
        "rescore", "t.txt", "--format=text", "--apply", "c.xlsx" if way == "xlsx" else "c.csv"
    )
    assert done.stdout == (
        "007 Ask Kowalczyk-Müller about Graphana, José.\n008 Kovalchik and Kowalczyk agreed.\n"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "9"}, "c.csv:2: the input has no id '9'"),
        ({"before": "Koval"}, "c.csv:2: 007 has no 'Koval' there"),
        ({"offset": "5"}, "has no 'Kovalchik' there"),
        ({"id": "008", "offset": ""}, "has 'Kovalchik' twice"),
        ({"apply": "maybe"}, "Write yes or no"),
        ({"apply": "yes", "before": "about Graphana", "offset": ""}, "change the same words"),
    ],
)
def test_a_row_that_does_not_match_is_refused_and_nothing_is_written(change, message):
    _, rows = listed(write("t.txt", TEXT), "--format=text")
    save([rows[0] | change, *rows[1:]])
    assert message in refusal(
        "rescore", "t.txt", "--format=text", "--apply", "c.csv", "-o", "out.txt"
    )
    assert not Path("out.txt").exists()


def test_no_cell_becomes_a_formula():
    text = write("t.txt", "=u1 +x sum it\n")
    done = run(
        "rescore",
        text,
        "--format=text",
        "--boost",
        write("g", "sum => =SUM(1)\n"),
        "--changes=c.csv",
    )
    cells = [cell for row in csv.reader(Path("c.csv").read_text().splitlines()) for cell in row]
    assert "'=SUM(1)" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert run("rescore", text, "--format=text", "--apply", "c.csv").stdout == done.stdout


def test_subtitles_keep_their_looks_and_suggestions_have_times():
    _, rows = listed(write("t.srt", SUBTITLES), "--report", "r.html")
    assert [row["time"] for row in rows] == ["0:01:05", "0:01:06"]
    page = Path("r.html").read_text()
    assert "0:01:05" in page and "<del>Kovalchik</del> <ins>Kowalczyk</ins>" in page
    save([row | {"apply": "yes"} for row in rows])
    right = SUBTITLES.replace("Kovalchik", "Kowalczyk").replace("Graphana", "Grafana")
    assert run("rescore", "t.srt", "--apply", "c.csv").stdout == right


def test_what_a_spreadsheet_would_take_for_a_date_stays_text():
    text, rules = write("t.txt", "u1 It is three quarters full.\n"), "three quarters => 3/4\n"
    run("rescore", text, "--boost", write("g", rules), "--changes", "c.csv")
    assert ",'3/4," in Path("c.csv").read_text()
    assert run("rescore", text, "--apply", "c.csv").stdout == "u1 It is 3/4 full.\n"
