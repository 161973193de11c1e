"""A transcript comes back as it went in. The samples are model-written."""

import json
import random
import re
from pathlib import Path

import pytest

import rescoring
from rescoring import read
from tests.helpers import best, hypotheses, needs_sclite, refusal, run, shell, write
from tests.rescoring.formats.test_subtitles import written

WORDS = ["the", "ferry", "leaves,", "café", "it's", "late?", "25", "R&D", "TARGET", "TARGET."]
NAMES = ["Ann Berg", "TARGET Smith", "SPEAKER_01"]


def stamp(second, mark):
    return f"00:{second // 60:02}:{second % 60:02}{mark}000"


def timing(second, mark):
    return f"{stamp(second, mark)} --> {stamp(second + 1, mark)}"


def ctm_rows(n, who, said):
    row = f"r {'AB'[n % 2]}\t{n}.{{}}00 0.100  {{}} 0.5 lex {who.replace(' ', '_')}\n".format
    return "".join(row(*pair) for pair in enumerate(said.split()))


def stm_row(n, who, said):
    return f"r {'AB'[n % 2]}  {who.replace(' ', '_')} {50 - n}.0 60.5 <o,f0> {said}\n"


# A header, and how to write a turn from its number, its speaker and its words with their spacing.
LAYOUTS = {
    "a.txt": ("# notes\n\n", lambda n, who, said: f"{who}:  {said}\n\n"),
    "b.txt": ("", lambda n, who, said: f"[{who}] 10:00:{n:02}\n{said}\n\n"),
    "c.txt": ("", lambda n, who, said: f"[00:{n:02}.000 --> 00:59.000] {who}: {said}\n"),
    "a.srt": ("", lambda n, who, said: f"{n}\n{timing(n, ',')}\n<i>{who}: {said}</i>\n\n"),
    "a.vtt": (
        "WEBVTT\n\n",
        lambda n, who, said: f"{timing(n, '.')} line:0\n<v {who}>{said}\n\nNOTE x\n\n",
    ),
    "a.stm": (";; TARGET\n", stm_row),
    "a.ctm": (";; x\n", ctm_rows),
    "a.csv": ("TARGET\nid,text,Speaker,x\n", lambda n, who, said: f'u{n},"{said}",{who},TARGET\n'),
    "a.tsv": (
        "start\tend\tspeaker\ttext\n",
        lambda n, who, said: f"{n}.0\t{n}.9\t{who}\t{said}\n\n",
    ),
}


def sample(name, seed):
    """(the file with one word in its speech replaced by a given one, its turns)."""
    draw, (header, line) = random.Random(seed), LAYOUTS[name]
    turns = []
    for number in range(1, draw.randint(3, 8)):
        words = draw.choices(WORDS, k=draw.randint(1, 8))
        spaces = draw.choices([" ", " ", "  ", "\u00a0"], k=len(words) - 1)
        said = "".join(word + space for word, space in zip(words, [*spaces, ""], strict=True))
        turns.append((number, draw.choice(NAMES), said))
    end, mark = draw.choice(["\n", "\r\n"]), draw.choice(["", "\ufeff"])

    def content(word="TARGET"):
        lines = (line(n, who, said.replace("TARGET", word)) for n, who, said in turns)
        return (mark + header + "".join(lines)).replace("\n", end).encode()

    return content, turns


@pytest.mark.parametrize("name", LAYOUTS)
def test_only_changed_words_change(name):
    for seed in range(15):
        content, _ = sample(name, seed)
        output = Path("out", name)
        written(read(write(name, content())), output)
        assert output.read_bytes() == content()
        written(read(name), output, [("TARGET", "Tulsi")])
        assert output.read_bytes() == content("Tulsi")


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_change_is_read_back_and_keeps_the_speakers(name):
    changes = [
        ("the ferry", "Ferri"),
        ("late?", 'a, "b" <c>'),
        ("café ", ""),
        ("25", "twenty five"),
    ]
    for seed in range(15):
        content, _ = sample(name, seed)
        before = list(read(write(name, content())))
        written(before, output := Path("out", name), changes)
        for old, new in zip(before, read(output), strict=True):
            text = " ".join(old.first_pass())
            for was, now in changes:
                text = text.replace(was, now)
            assert " ".join(new.first_pass()).replace("\u2060", "") == text
            assert old.place.speakers[0].name == new.place.speakers[0].name or name == "a.ctm"


def spoken_by(path):
    """Each word's speaker, sorted, as formats order their turns differently."""
    pairs = []
    for utterance in read(path):
        timed = utterance.timed or [(word, 0, 0) for word in utterance.first_pass()]
        pairs += [(utterance.place.speaker_at((b + e) / 2), w) for w, b, e, *_ in timed]
    return sorted((who.replace("_", " "), word) for who, word in pairs)


@pytest.mark.parametrize("name", LAYOUTS)
def test_all_words_and_speakers_reach_every_output_that_holds_them(name):
    has_times = not name.endswith((".txt", ".csv"))
    for seed in range(4):
        content, turns = sample(name, seed)
        said = sorted((who.replace("_", " "), w) for _, who, text in turns for w in text.split())
        assert spoken_by(write(name, content())) == said
        for format in ["prose", "jsonl", *["srt", "vtt", "stm"] * has_times]:
            run("rescore", name, "-o", f"out.{format}", "--output-format", format)
            assert spoken_by(f"out.{format}") == said, format


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("We moved last year.\nIt was cheap.\n", ["We moved last year. It was cheap."]),
        ("Well, it is late.", ["Well, it is late."]),
        ("In 1984 we left.\n\nNobody came.\n", ["In 1984 we left.", "Nobody came."]),
        ("we pay bills\nthank you\n", ["we pay bills thank you"]),
        ("今天我们开会。\n", ["今天我们开会。"]),
        ("Ann Berg  0:05\nHello.\n\nSpeaker 2 (00:09):\nHi.\n", ["Hello.", "Hi."]),
        ("[SPEAKER_00]: Hello.\nSpeaker 1    00:00:05    Hi.\n", ["Hello.", "Hi."]),
        ("**Ann:** Hello.\nbo: Hi.\nAnn: Bye.\n", ["Hello.", "Hi.", "Bye."]),
        ("Remember: we meet.\n10:30 suits me.\n", ["Remember: we meet. 10:30 suits me."]),
        ("他说\uff1a我们开会。\n", ["他说\uff1a我们开会。"]),
        ("She said this: no.\n", ["She said this: no."]),
    ],
)
def test_prose_is_detected_by_every_command(text, said):
    assert list(best(write("talk.txt", text)).values()) == said
    assert run("rescore", "talk.txt").stdout == text
    measured = rescoring.wer("talk.txt", write("other.txt", text))
    assert (measured.errors, measured.length) == (0, rescoring.wer([" ".join(said)], [""]).length)
    assert run("rescore", "talk.txt", "other.txt", "--combine").stdout == text


def test_ids_that_are_words_stay_ids_where_the_other_side_has_them():
    ref = write("ref", "Interview We moved here.\ncall it was cheap\n")
    assert rescoring.wer(ref, {"Interview": "we moved", "call": "it was cheap"}).length == 6


def test_prose_is_reviewed_and_goes_to_a_folder():
    write("in/a.txt", "Ann: We use graphana.\n"), write("in/b.txt", "Nothing here.\n")
    names = write("names", "Grafana\n")
    run("rescore", "in", "--boost", names, "--changes", "c.csv", "-o", "one/")
    run("rescore", "in", "--apply", "c.csv", "-o", "two/")
    for folder in ("one", "two"):
        assert Path(folder, "a.txt").read_text() == "Ann: We use Grafana.\n"
        assert Path(folder, "b.txt").read_text() == "Nothing here.\n"


def test_ids_are_never_dropped_to_match_another_input():
    assert "not all prose" in refusal(
        "rescore", write("one", "We left.\n"), write("two", "u1 yes\n")
    )


def test_a_windows_table_comes_back_fit_for_its_spreadsheet():
    table = "id;text\r\nu1;Grüße aus München\r\n"
    run("rescore", write("a.csv", table.encode("cp1252")), "-o", "b.csv")
    assert Path("b.csv").read_bytes() == table.encode("utf-8-sig")


def test_a_combined_table_keeps_its_columns_or_else_every_utterance():
    first = write("a.csv", "id,text,x\nu1,the ferry leaves at mine,7\n")
    others = [write(name, "u1 the ferry leaves at nine\n") for name in "bcd"]
    assert run("rescore", first, *others, "--combine").stdout.endswith("at nine,7\n")
    others = [write(name, "u1 the ferry leaves at nine\nu2 yes\n") for name in "bc"]
    assert run("rescore", first, *others, "--combine").stdout.endswith("\nu2 yes\n")


@pytest.mark.parametrize("suffix", ["json", "tsv", "ass", "docx", "html", "csv.gz", "mp3"])
def test_a_suffix_that_cannot_be_written_is_refused(suffix):
    assert "cannot be written" in refusal("rescore", write("a", "u1 yes\n"), "-o", f"out.{suffix}")
    assert not list(Path().glob("out*"))
    run("rescore", "a", "-o", f"out.{suffix}", "--output-format", "text")


def test_the_unit_of_a_time_is_never_guessed():
    header = "start,end,text\n"
    assert hypotheses(write("a.csv", header + "0,2000,a b\n"))[0]["duration"] == 2  # Whisper's
    assert hypotheses(write("a.csv", header + "0,2,a b\n"))[0]["duration"] == 2
    assert "too long" in refusal("rescore", write("a.csv", "id,start,end,text\nu,0,2000,a b\n"))
    segment = {"id": "u", "start": 1000, "end": 3000, "text": "a b"}
    assert "too long" in refusal("rescore", write("a.json", json.dumps(segment)))


@needs_sclite
def test_sclite_finds_no_error_in_a_ctm_made_from_punctuated_text():
    segment = {"start": 1, "end": 4, "text": " Well, it's 3.5% late. Is it? Yes!"}
    run("rescore", write("f.json", json.dumps({"segments": [segment]})), "-o", "f.ctm")
    write("f.stm", "f 1 s1 0 5 well it's 3.5% late is it yes\n")
    output = shell("sctk sclite -r f.stm stm -h f.ctm ctm -D -o rsum stdout")
    assert re.search(r"Sum\s+\|\s+1\s+7 \|\s+7\s+0\s+0\s+0", output)
