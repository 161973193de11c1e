import json
import pickle
import random
import tarfile
from itertools import count

import pytest
from rapidfuzz.distance import Levenshtein

import rescoring
from lmspn.errors import LmspnError
from rescoring.glossary import entries
from rescoring.glossary.entries import Glossary
from rescoring.glossary.spans import nearest
from rescoring.search.near_words import WordList
from tests.helpers import ROOT, best, hypotheses, random_lattice, refusal, run, shell, write

NAMES = [
    *("Tarrowyn", "Elmsford Quay", "John Smyth", "Tulsi", "Will", "May", "Aman", "O'Halloran"),
    *("PyTorch", "Kubernetes", "Ozempic", "tokenizer", "GPT-4", "Yahoo!", "Zbigniew Kowalczyk"),
    *("青禾桥", "张伟明", "Волгоград", "Щербаков", "Müllerstraße", "Artagnan", "Hazel"),
]


def mended(text, boost=NAMES):
    [result] = rescoring.Rescorer(None, boost=boost).rescore({"u": text})
    return " ".join(result.best())


@pytest.mark.parametrize(
    "content",
    [
        "John Smyth\nAcme\n",
        "\ufeffJohn Smyth\u200b\r\n\r\n  Acme  \r\n",
        "John Smyth 5\nAcme 10\n",
        "John Smyth :2.0 #0.35\nAcme:3\n",
        "John Smyth\t5\nAcme\t1.5\nAcne\t-3\n",
        "1. John Smyth\n2) Acme\n",
        "1\tJohn Smyth\tboss\n2\tAcme\tclient\n",
        "People:\n- John Smyth - the boss\n[Firms]\n* **Acme**: a client\n",
        "# Jon\nJohn Smyth # boss\n// Acne\nAcme\n",
        "John Smyth (CEO)\nAcme® [client]\nAcme™\n",
        "John Smyth, Acme\n",
        'phrase,weight\n"John Smyth",5\n"Acme",2\n',
        '{"John Smyth": 20, "Acme": 5}',
    ],
)
def test_a_glossary_is_read_as_people_keep_it(content):
    assert list(Glossary(write("g.txt", content)).entries.values()) == ["John Smyth", "Acme"]


def test_digits_and_marks_that_belong_to_an_entry_stay():
    entries = ["Apollo 13", "C#", "3M", "2.5D", "10,000 Maniacs", "Node.js", "AT&T", "401(k)"]
    assert list(Glossary(entries).entries.values()) == entries
    table = write("g.csv", "Term;Meaning\nAcme;a client\nTarrowyn;a name\n")
    assert list(Glossary(table).entries.values()) == ["Acme", "Tarrowyn"]


def test_a_glossary_is_refused_as_soon_as_it_is_too_long_or_if_it_is_empty(monkeypatch):
    monkeypatch.setattr(entries, "MAX_LINES", 50)
    with pytest.raises(LmspnError, match="at most 50 lines"):
        Glossary(map(str, count()))
    nbest = write("n.txt", "u -1 a\n")
    assert "g:2: give one entry" in refusal(
        "rescore", nbest, "--boost", write("g", "a\n" + "b " * 101)
    )
    assert "nothing to boost" in refusal("rescore", nbest, "--boost", write("g", "# none\n\n"))


@pytest.mark.parametrize(
    ("heard", "right"),
    [
        ('Ask for "Tara Win", at Elmsford key.', 'Ask for "Tarrowyn", at Elmsford Quay.'),
        ("pie torch runs on cooper netties", "PyTorch runs on Kubernetes"),
        ("Call Jon Smith's office.", "Call John Smyth's office."),
        ("Tarawin\u2019s car, and O'Haloran's", "Tarrowyn\u2019s car, and O'Halloran's"),
        ("Take oh zempic [MUSIC] daily.", "Take Ozempic [MUSIC] daily."),
        ("Ask Kowalchyk of pytorch and GPT4.", "Ask Kowalczyk of PyTorch and GPT-4."),
        ("It runs on kubernetes.", "It runs on Kubernetes."),
        ("It is on Yahooo!", "It is on Yahoo!"),
        ("我们在清河桥见面\uff0c章伟明也来。", "我们在青禾桥见面\uff0c张伟明也来。"),
        ("请 到 清 河 桥 下 车", "请 到 青 禾 桥 下 车"),
        ("Мы были там, где живёт Шербаков.", "Мы были там, где живёт Щербаков."),
        ("Wir wohnen in der Müller Straße.", "Wir wohnen in der Müllerstraße."),
        ("Il est parti avec l'ami d'Arttagnan.", "Il est parti avec l'ami d'Artagnan."),
    ],
)
def test_what_is_like_an_entry_is_written_as_the_glossary_spells_it(heard, right):
    assert mended(heard) == right


@pytest.mark.parametrize(
    "text",
    [
        "Tulsi spoke in Tulsa, and I may or will be a man.",
        "Two tokenizers tokenized Tarrowyn's text.",
        "GPT-5 has hazel eyes.",
        "He saw Tara. Win or lose, he left.",
        "tarrowyn uses pytorch",
        "Мы были в Волгограде, где он живёт.",
        "habari za asubuhi rafiki yangu leo tutaenda sokoni kununua matunda amani",
    ],
)
def test_right_words_come_to_no_harm(text):
    assert mended(text) == text


def test_a_hypothesis_that_has_the_entry_is_believed():
    nbest = write(
        "n.txt",
        "u -1 call jon smith at acne\nu -2 call john smyth at acme\n"
        "r -2 drive to elm ford\nr -2.5 drive to elmsford quay\n"
        "z -2 我们在清河桥见面\nz -2.5 我们在青禾桥见面\n",
    )
    names = write("g", "John Smyth 5\nAcmeco 5\nelmsford quay 20\n青禾桥 20\n")
    assert best(nbest, "--boost", names) == {
        "u": "call john smyth at acme",
        "r": "drive to elmsford quay",
        "z": "我们在青禾桥见面",
    }


def test_a_match_adds_three_nats_but_untuned_a_common_word_adds_none():
    names = write("g", "anne marie\nZbigniew\nMARIE CURIE\nWill\n")
    texts = {"and Mary": 0, "Anne-Marie Curie,": 2, "zbigniew? Zbigniew": 2, "he will": 1}
    nbest = write("n.txt", "".join(f"u -1 {text}\n" for text in texts))

    def column(name, *options):
        rows = hypotheses(nbest, "--boost", names, *options)
        return {row["text"]: row[name] for row in rows if row["text"] in texts}

    assert column("total", "--lm-scale", 1) == {text: 3 * n - 1 for text, n in texts.items()}
    assert column("boost") == texts | {"he will": 0}


@pytest.mark.parametrize("seed", range(5))
def test_a_lattice_counts_phrases_as_its_paths_do(seed):
    text, paths = random_lattice(seed, ("a", "b", "a-b", "<eps>"))
    phrases = ["a b", "b a b", "b", "a a"]

    def total(words, acoustic, graph):
        keys = words.replace("-", " ").split()
        runs = (" ".join(keys[a:b]) for b in range(len(keys) + 1) for a in range(b))
        return acoustic + graph + 3 * sum(run in phrases for run in runs)

    rescorer = rescoring.Rescorer(None, rescoring.Weights(lm_scale=1), boost=phrases)
    [result] = rescorer.rescore(rescoring.read(write("lat.txt", text)))
    right = {}
    for path in paths:
        right[path[0]] = max(total(*path), right.get(path[0], -1e9))
    assert dict(result.nbest(len(paths))) == pytest.approx(right, abs=1e-3)


def test_every_change_in_a_long_transcript_is_made_and_recorded():
    text = write("t.txt", "u-1 " + "We asked Tara Win about it, as was planned. " * 300 + "\n")
    done = run("rescore", text, "--boost", write("g", "Tarrowyn\nOzempic\n"), "-o", "out.jsonl")
    assert "entries: 2 read, 1 used, 1 never found (Ozempic)" in done.stderr
    with open("out.jsonl") as file:
        changes = json.loads(next(file))["changes"]
    assert changes == [
        {"start": start, "before": "Tara Win", "after": "Tarrowyn", "source": "glossary"}
        for start in range(2, 2400, 8)
    ]


def test_each_recording_has_its_own_glossary():
    texts = dict.fromkeys(("a", "b-1", "c"), "ask tarawin or kowalchyk")
    right = {"a": "ask Tarrowyn or kowalchyk", "b-1": "ask tarawin or Kowalczyk", "c": texts["c"]}
    write("g/a.txt", "Tarrowyn\n")
    write("g/b.txt", "Kowalczyk\n")
    file = write("t.txt", "".join(f"{id} {text}\n" for id, text in texts.items()))
    assert best(file, "--format", "text", "--boost", "g") == right
    assert "no glossary: 1, such as c" in run("rescore", file, "--format=text", "--boost=g").stderr
    rescorer = rescoring.Rescorer(None, boost={"a": ["Tarrowyn"], "b": ["Kowalczyk"]})
    results = pickle.loads(pickle.dumps(rescorer)).rescore(texts)
    assert {result.id: " ".join(result.best()) for result in results} == right


def test_a_model_that_lacks_an_entry_does_not_veto_it(kn5):
    nbest = write("n.txt", "u -1 the cat sat on the mat at elms ford\n")
    job = (nbest, "--kn5", kn5, "--boost", write("g", "Elmsford\n"))
    assert best(*job) == {"u": "the cat sat on the mat at Elmsford"}


def test_a_dev_set_can_turn_respelling_off():
    lines = [f"u{n} ask tarawin about it\n" for n in range(60)]
    text, names = write("t.txt", "".join(lines)), write("g", "Tarrowyn\n")
    job = (text, "--format", "text", "--boost", names)
    assert best(*job)["u0"] == "ask Tarrowyn about it"
    run("tune", *job, "--ref", write("ref.txt", "".join(lines)), "-o", "w.json")
    assert best(*job, "--weights", "w.json")["u0"] == "ask tarawin about it"


def test_the_nearest_entries_are_those_that_the_text_is_like():
    found = nearest(Glossary(NAMES), "Tarawin will run Kubernetes on the old machine.")
    assert found[:2] == ["Tarrowyn", "Kubernetes"]
    assert not {"Will", "Ozempic"} & set(found)


def test_near_words_are_those_that_brute_force_finds():
    draw = random.Random(0)
    words = sorted({"".join(draw.choices("abc", k=draw.randint(1, 7))) for _ in range(300)})
    reaches = {word: draw.randint(0, 2) for word in draw.sample(words, 40)}
    for word, found in WordList(words).within(reaches).items():
        ranked = sorted(words, key=lambda w: -Levenshtein.distance(word, w))[::-1]
        assert found == [w for w in ranked if Levenshtein.distance(word, w) <= reaches[word]][:11]


def test_the_recipe_scores_each_row():
    heard, said = "ask tarawin about it", "ask tarrowyn about it"
    for name, content in {
        "rare-words/rnnt.txt": f"1-1 {heard}\n",
        "rare-words/ref.txt": f"1-1 {said}\n",
        "rare-words/lists.txt": "1-1 tarrowyn ozempic\n",
        "earnings21/norm/microsoft.txt": f"1 {heard}\n2 {said}\n",
        "earnings21/norm/ref_conec.txt": f"1 {said}\n2 {said}\n",
        "earnings21/glossaries/1.txt": "Tarrowyn\n",
        "earnings21/glossaries/2.txt": "Ozempic\n",
        "dstc10/ref.txt": "",
        "my data/talks/ref.txt": "",
        "my data/transcripts/README": "",
    }.items():
        write(name, content)
    for name in ("rare-words", "earnings21", "dstc10"):
        with tarfile.open(f"my data/transcripts/{name}.tar.xz", "w:xz") as archive:
            archive.add(name)
    table = shell(f"{ROOT}/recipes/glossary/run.sh --data 'my data' --rows 'rare-words other-call'")
    assert "| rare-words | 25.00 | 0.00 | 0.00 | 1 / 0 / 0 |\n" in table
    assert "| other-call | 12.50 | 12.50 | 12.50 | 0 / 0 / 0 |" in table


def test_an_utterance_is_mended_alike_beside_any_neighbours():
    german = {f"de{n}": "das ist nicht so einfach wie wir alle gedacht haben" for n in range(9)}
    texts = {"a": "ask Tara Win", "b": "the Graphana logs", "c": "gift shop in Tulsa"}
    rescorer = rescoring.Rescorer(None, boost=[*NAMES, "Grafana"])
    alone = [result for item in texts.items() for result in rescorer.rescore(dict([item]))]
    for one, other in zip(alone, rescorer.rescore(texts | german), strict=False):
        assert (one.best(), one.totals.tolist()) == (other.best(), other.totals.tolist())
