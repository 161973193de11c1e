# ruff: noqa: RUF001
import bz2
import logging
import os
import random
import textwrap
from itertools import count, islice
from pathlib import Path

import pytest

from lmspn.text.preparation import warn_if_raw
from lmspn.text.preparation.preparer import Preparer
from tests.helpers import refusal, run, sentences, write

PROSE = (
    "Mr. Smith paid $3.50 for it in 1984. \u201cI went home. It\u2019s late!\u201d he said, "
    "and met Dr. Jones of the U.S. Navy on the 21st. Nobody knew why."
)
SPOKEN = [
    "mr smith paid three dollars fifty cents for it in nineteen eighty four",
    "i went home",
    "it's late he said and met dr jones of the u s navy on the twenty first",
    "nobody knew why",
]


def prepared(text, *options):
    return run("text", write("raw.txt", text), *options).stdout.splitlines()


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("1,200 or 1200", "one thousand two hundred or twelve hundred"),
        ("2024, 1905", "twenty twenty four nineteen oh five"),
        ("the 1990s and '80s", "the nineteen nineties and eighties"),
        ("2nd, 103RD", "second one hundred and third"),
        ("12.50% or 1 %", "twelve point five zero percent or one percent"),
        ("$1, $0.99, $20.00", "one dollar ninety nine cents twenty dollars"),
        ("$1984", "one thousand nine hundred and eighty four dollars"),
        ("$1.25 million, £2bn", "one point two five million dollars two billion pounds"),
        ("£1.01 or 5 €", "one pound one penny or five euros"),
        ("-3° and .5, 7-8", "minus three degrees and point five seven eight"),
        ("3:05 pm, 4:00", "three oh five pm four o'clock"),
        ("Jan. 5, 2001", "january fifth two thousand and one"),
        ("1½ cups, 10² m", "one and a half cups ten m"),
        ("007, No. 5, MP3", "zero zero seven number five mp three"),
        ("555-1234, US$2", "five five five one two three four two dollars"),
        ("1,2,3 R&D", "one two three r and d"),
        ("1" * 5000, " ".join(["one"] * 5000)),
        ("14 March 2019, APRIL 3", "the fourteenth of march twenty nineteen april third"),
        ("2019-02-27", "february twenty seventh twenty nineteen"),
        ("27/02/2019", "the twenty seventh of february twenty nineteen"),
        ("12/25/05, the 3rd of May", "december twenty fifth oh five the third of may"),
        ("on may 5, only 5 may go", "on may fifth only five may go"),
        ("in March 5 men came", "in march five men came"),
        ("March 14-16", "march fourteenth to sixteenth"),
        ("1/3rd, 2/3rds, \u2155, 24/7", "a third two thirds a fifth twenty four seven"),
        ("10 000 or $5-10 million", "ten thousand or five to ten million dollars"),
        ("if a<b and c>d", "if a b and c d"),
        ("Well, I\u202f.\u202f.\u202f. I do not.", "well i i do not"),
        ("[MUSIC PLAYING] <|en|>Hi<|0.00|>there<sos/eos> (and you)", "hi there and you"),
        ("[00:00.000 --> 00:03.000] See data:image/png;base64,iVBORw0K 1st", "see first"),
        ("O\u02bcBrien &amp; Co", "o'brien and co"),
        ("cafe\u0301 \ufb01ne so\xadft \uff15", "café fine soft five"),
        ("हिन्दी, boys' <unk>", "हिन्दी boys <unk>"),
        ("\x1b[32mhot\x1b[0m \U0001f468\u200d\U0001f52c 2\u2103", "hot two degrees c"),
        ("<b>see</b> [it](https://a.org/1).[2]", "see it"),
    ],
    ids=lambda text: text[:20],
)
def test_it_is_read_as_spoken(written, spoken):
    assert prepared(written) == [spoken]


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        (
            "de",
            "1.000,50 € sind 3,5 %.",
            "eintausend euro fünfzig cent sind drei komma fünf prozent",
        ),
        ("de", "Der 3. Mai.", "der dritte mai"),
        ("fr", "Le 1er, l\u2019an 1 200.", "le premier l'an mille deux cents"),
        ("pt-br", "1 € e 2,5%", "um euro e dois vírgula cinco por cento"),
        ("pl", "2,5 i 21", "dwa przecinek pięć i dwadzieścia jeden"),
        ("pl", "10 000 i 1\xa0500, -5", "dziesięć tysięcy i tysiąc pięćset minus pięć"),
        ("pl", "5% i 22 €", "pięć procent i dwadzieścia dwa euro"),
        ("ru", "1 500 и 1,250", "одна тысяча пятьсот и одна целая двадцать пять сотых"),
        ("ru", "в 2007 году", "в две тысячи седьмом году"),
        ("ru", "к 2007 году", "к две тысячи седьмому году"),
        ("ru", "до 2007 года", "до две тысячи седьмого года"),
        ("de", "Am 3. Mai kam der 2. Zug.", "am dritten mai kam der zweite zug"),
        ("pt_BR", "R$ 5,50, R$ 2 milhões", "cinco reais cinquenta centavos dois milhões de reais"),
        ("es_MX", "$1,500", "mil quinientos pesos mexicanos"),
        ("tr", "-5, 3,05, %5, ₺10", "eksi beş üç virgül sıfır beş yüzde beş on türk lirası"),
        ("vi", "Trời -5 độ.", "trời âm năm độ"),
        ("fr", "Le 80e jour, la 1re.", "le quatre vingtième jour la première"),
        ("cs", "-1 500", "minus tisíc pět set"),
        ("az", "21000, 31500, 160", "iyirmi bir min otuz bir min beş yüz yüz altmış"),
        ("be", "61", "шэсцьдзясят адзін"),
        ("ro", "116 și 20000", "o sută șaisprezece și douăzeci de mii"),
        ("sk", "1100", "tisíc sto"),
        ("sl", "25 in 18", "petindvajset in osemnajst"),
        ("sr", "3021", "tri hiljade dvadeset jedan"),
        ("zh", "2011年增长5.5%", "二 零 一 一 年 增 长 百 分 之 五 点 五"),
        ("ja", "1,500円です", "千 五 百 円 で す"),
        ("th", "มี 5 คน", "ม ี ห ้ า ค น"),
    ],
)
def test_other_languages(language, written, spoken):
    assert prepared(written, "--language", language) == [spoken]


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("en", "It was due on 03/04/2019."),
        ("en", "It has 3,5 stars."),
        ("en", "We saw 1 500 men."),
        ("en", "Der Preis stieg 1984 um 5 Prozent auf 200 Euro."),
        ("en", "Пришло 5."),
        ("en", "共有15人。"),
        ("de", "Es sind 3.5 Meter."),
        ("de", "Es kostet 5 Mio. €."),
        ("de", "Um 10:30 Uhr."),
        ("pl", "Dnia 3. maja."),
        ("ru", "Это $5 млн."),
        ("ru", "Наш 53-летний друг."),
    ],
)
def test_a_number_that_might_be_misread_is_left_out_and_counted(language, written):
    result = run("text", write("raw.txt", f"{written}\n\nYes."), "--language", language)
    assert result.stdout == "yes\n"
    assert f": 1, as {written!r}" in result.stderr


def test_a_region_settles_the_order_of_a_date():
    assert prepared("03/04/1999", "--language", "en-us") == ["march fourth nineteen ninety nine"]
    assert prepared("03/04/1999", "--language", "en_GB")[0].startswith("the third of april")


def test_a_language_without_number_words_needs_keep_digits():
    for language in ("ur", "kn"):
        assert "--keep-digits" in refusal("text", write("raw.txt", "a"), "--language", language)
    assert prepared("今天\n很好。有15人。", "--language", "zh", "--keep-digits") == [
        "今 天 很 好",
        "有 15 人",
    ]


@pytest.mark.parametrize("unit", ["今天天气很好，我们去公园散步。", "The old cat sat on the mat. "])
def test_a_long_line_keeps_its_sentences(unit):
    assert prepared(unit * 2000) == prepared(unit) * 2000


def test_prose_between_angle_brackets_stays():
    text = "Go if it is <LLN. Do not wait. Stop when it is >ULN."
    assert prepared(text) == ["go if it is lln", "do not wait", "stop when it is uln"]


@pytest.mark.parametrize("gap", ["-\n", "\u2010\n", "\xad\n", "\n\xad\n", "-\n\n\f", "-\r\n"])
def test_a_word_broken_across_lines_is_joined(gap):
    assert prepared(f"They have a new agree{gap}ment now.") == ["they have a new agreement now"]


def test_case_and_digits_can_stay():
    written = "Ann paid $1,200.50 (5%) on the 21st, at 3:05."
    assert prepared(written, "--keep-case", "--keep-digits") == [
        "Ann paid $1,200.50 5% on the 21st at 3:05"
    ]
    assert prepared("Ann has 2.", "--keep-case") == ["Ann has two"]
    assert prepared("1½ cups", "--keep-digits") == ["1 1/2 cups"]


def test_wrapping_and_line_endings_change_nothing():
    for width in range(24, 150, 3):
        wrapped = textwrap.fill(PROSE, width, subsequent_indent="\t")
        text = f"\ufeffTitle\n\n{wrapped}\n \n{PROSE}".replace("\n", "\r\n")
        assert prepared(text) == ["title", *SPOKEN, *SPOKEN]


def test_headings_items_and_hyphens():
    text = (
        "It is well known.\n\nResults\nThe method is well-\nknown, and used by many an inter-\n"
        "national body, as follows:\n- One thing\n1. Another thing that runs to the margin\n2. End."
    )
    assert prepared(text)[1:] == [
        "results",
        "the method is well known and used by many an international body as follows",
        "one thing",
        "another thing that runs to the margin",
        "end",
    ]
    assert prepared("Yes, we can\nNo, we can't") == ["yes we can", "no we can't"]
    assert prepared("yes, we can\nno, we can't.", "--keep-lines") == ["yes we can", "no we can't"]


def test_prepared_text_stays_as_it_is():
    text = sentences(500, 1)
    assert prepared(text) == text.splitlines()


@pytest.mark.parametrize("language", ["en", "de", "ru", "tr", "cs"])
def test_any_text_gives_clean_words(language):
    draw = random.Random(0)
    pieces = [*"0112345.,,:/-$€%'\" \n\n\xad½", "A", "b ", "th", "m", " million", "000", "May "]
    for _ in range(300):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 25)))
        for words in Preparer(language).sentences(text.split("\n")):
            assert all(word.islower() and word.replace("'", "").isalpha() for word in words), text


def test_it_streams():
    endless = ("and on it goes, " for _ in count())
    assert len(list(islice(Preparer().sentences(endless), 2))) == 2


def test_folders_and_bad_input():
    write("docs/1.txt", "It has no end, so")
    write("docs/more/2.bz2", bz2.compress(b"this stays apart."))
    run("text", "docs", "-o", "out.txt")
    assert Path("out.txt").read_text() == "it has no end so\nthis stays apart\n"
    assert "input" in refusal("text", "docs", "-o", "docs/1.txt")
    assert "no words" in refusal("text", write("marks.txt", "* * *\n"), "-o", "new.txt")
    assert "typo.txt" in refusal("text", "docs", "typo.txt", "-o", "new.txt")
    assert not Path("new.txt").exists()


@pytest.mark.parametrize(
    ("text", "is_raw"),
    [
        (PROSE, True),
        ("It rained.\nWe left.\n", True),
        ("\n".join(SPOKEN).upper(), False),
        ("mr. <unk> of the u.s. said $ N was due nov. N at acme inc. today\n", False),
        ("Ann paid $1,200.50 at 3:05\n", False),
    ],
)
def test_only_raw_text_draws_a_warning(text, is_raw, caplog):
    with caplog.at_level(logging.WARNING):
        warn_if_raw(write("folder/a.bz2", bz2.compress(text.encode())).parent)
    assert ("lmspn-text" in caplog.text) == is_raw


def test_the_warning_leaves_a_pipe_unread():
    reader, writer = os.pipe()
    os.write(writer, b"Raw, raw.")
    os.close(writer)
    warn_if_raw(f"/dev/fd/{reader}", "-", "missing")
    with open(reader) as pipe:
        assert pipe.read() == "Raw, raw."
