import os
import sys
from pathlib import Path

import pytest
import torch

from tests.helpers import DATA, TOY_ARPA, random_model, run, sentences, write

torch.set_num_threads(1)  # the models are tiny, and one thread makes sums repeatable


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("LMSPN_SPN", "LMSPN_KN5"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="session")
def toy(store):
    return write(store / "toy.arpa", TOY_ARPA)


@pytest.fixture(scope="session")
def text(store):
    return write(store / "train.txt", sentences(120, 1))


@pytest.fixture(scope="session")
def valid(store):
    return write(store / "valid.txt", sentences(30, 2))


@pytest.fixture(scope="session")
def kn5(store, text):
    run("ngram", text, "-o", store / "kn5.arpa")
    return store / "kn5.arpa"


@pytest.fixture(scope="session")
def spns(store, text, valid):
    subword = ["--preset", "quick", "--sentencepiece", 22, "--epochs", 2]
    run("train", text, "--valid", valid, "-o", store / "subword.pt", *subword)
    return {
        "paper": random_model(store / "paper.pt", "paper"),
        "degree10": random_model(store / "degree10.pt", "paper", degree=10),
        "deep": random_model(store / "deep.pt", "deep"),
        "two_blocks": random_model(store / "two_blocks.pt", "deep", blocks=2, context=2),
        "recurrent": random_model(store / "recurrent.pt", "recurrent", blocks=2, context=2),
        "subword": store / "subword.pt",
    }


@pytest.fixture(scope="session")
def ptb_kn5(store):
    """(the ARPA file, what lmspn-ngram said)."""
    said = run("ngram", DATA / "ptb" / "ptb.train.txt.gz", "-o", store / "ptb.arpa", "-v").stderr
    return store / "ptb.arpa", said
