"""Expands lattices on a language model's states, level by level and many lattices at once.

A search state is a (node, model state) pair. With no pruning every path keeps its own history
for as far back as the model looks, so its score is exact.
"""

import math
from dataclasses import dataclass

import numpy as np

from lmspn._row_table import RowTable
from lmspn.arrays import Floats, Ints, ranges, starts_of
from lmspn.lm import LanguageModel
from lmspn.ngram.model import NgramModel
from lmspn.windows import Windows
from rescoring._native import best_to_end, expand_on_ngrams
from rescoring.data.graph import Graph

ARC_BUDGET = 3_000_000  # for one lattice, and for a batch
FALLBACK_BEAM = 12.0  # past the budget, or for a model of unbounded context
FALLBACK_STATES = 200  # kept at each node, past the budget
MERGE_WORDS = 4  # histories of an unbounded model merge when this many last words agree

NO_TOKEN = -1

_THIN_BEAM = 8.0  # among the paths into one node


@dataclass(frozen=True)
class Task:
    """A lattice to expand. For pruning, an arc scores `fixed + lm_weight * logprob`."""

    graph: Graph
    word: Ints  # each arc's index into the search's words, or NO_TOKEN
    fixed: Floats
    lm_weight: float
    guess: Floats  # of each arc's logprob, before its history is known
    # If it is mixed with another: each arc's ln of the model's share, and of the other's part.
    mixing: tuple[Floats, Floats] | None = None


@dataclass(frozen=True)
class Expansion:
    graph: Graph
    origin: Ints  # the task's arc that each arc copies
    logprob: Floats
    over_budget: bool = False


class _OverBudget(Exception):
    pass


def arc_budget(model: LanguageModel) -> int:
    """A recurrent state takes kilobytes, where a window takes bytes."""
    return ARC_BUDGET // 15 if model.context is None else ARC_BUDGET


def expand(
    tasks: list[Task], model: LanguageModel, words: list[str], beam: float | None = None
) -> list[Expansion]:
    if beam is None and model.context is None:
        beam = FALLBACK_BEAM
    try:
        return _Search(tasks, model, words, beam).run()
    except _OverBudget:
        pass
    if half := len(tasks) // 2:
        return expand(tasks[:half], model, words, beam) + expand(tasks[half:], model, words, beam)
    states = max(min(arc_budget(model) // len(tasks[0].word), FALLBACK_STATES), 1)
    return _Search(tasks, model, words, min(beam or math.inf, FALLBACK_BEAM), states).run()


def expand_thin(
    tasks: list[Task], model: NgramModel, spellings: list[tuple[str, ...]], beam: float | None
) -> list[Expansion]:
    """As `expand`, for lattices of a few arcs a word. `spellings` has each word's tokens."""
    shares, kenlm = model.for_native_search(spellings)
    expansions = []
    for task in tasks:
        arcs = task.word, task.fixed, task.mixing or _unmixed(len(task.word))
        nodes, src, dst, origin, logprob = expand_on_ngrams(
            task.graph, *arcs, spellings, shares, kenlm, task.lm_weight, beam or _THIN_BEAM
        )
        expansions.append(Expansion(Graph(nodes, src, dst), origin, logprob))
    return expansions


class _Search:
    def __init__(
        self,
        tasks: list[Task],
        model: LanguageModel,
        words: list[str],
        beam: float | None,
        max_states: int | None = None,
    ) -> None:
        self.tasks, self.beam, self.max_states = tasks, beam, max_states
        self.scorer, self.budget = model.scorer(words), arc_budget(model)
        self.windows = Windows(MERGE_WORDS, NO_TOKEN) if model.context is None else None

        # The tasks side by side, as one graph.
        node_counts = np.array([task.graph.nodes for task in tasks])
        arc_counts = np.array([len(task.word) for task in tasks])
        first_nodes = starts_of(node_counts)
        self.first_arcs = starts_of(arc_counts)
        self.task_of_node = np.repeat(np.arange(len(tasks), dtype=np.int32), node_counts)
        shift = np.repeat(first_nodes, arc_counts)
        self.src = np.concatenate([task.graph.src for task in tasks]) + shift
        self.dst = np.concatenate([task.graph.dst for task in tasks]) + shift
        self.word = np.concatenate([task.word for task in tasks]).astype(np.int32)
        self.is_final = np.concatenate([task.graph.is_final for task in tasks])
        self.moves_on = (self.word != NO_TOKEN) & ~self.is_final
        self.level = np.concatenate([task.graph.levels() for task in tasks])

        self.mixing = None
        if any(task.mixing for task in tasks):
            self.mixing = np.hstack([task.mixing or _unmixed(len(task.word)) for task in tasks])

        # The states of a node are consecutive. These three arrays grow with the search.
        self.states = len(tasks)
        self.node = first_nodes.astype(np.int32)
        self.model_state = np.full(len(tasks), self.scorer.start(), np.int32)
        self.first_state = np.zeros(len(self.level), np.int64)
        self.state_count = np.zeros(len(self.level), np.int64)
        self.first_state[first_nodes], self.state_count[first_nodes] = np.arange(len(tasks)), 1
        self.found: list[tuple[Ints, Ints, Ints]] = []  # src state, dst state, arc
        self.logprobs: list[Floats] = []
        self.arcs = 0

        if beam is not None:
            self.fixed = np.concatenate([task.fixed for task in tasks])
            self.lm_weight = np.repeat([task.lm_weight for task in tasks], arc_counts)
            self.forward = np.zeros(len(tasks))
            self.window = np.full(len(tasks), self.windows.start if self.windows else 0, np.int32)
            guesses = [task.fixed + task.lm_weight * task.guess for task in tasks]
            # The guessed score of the best way to the end that begins with each arc.
            self.outlook = np.concatenate(
                [
                    guess + best_to_end(task.graph, guess)[task.graph.dst]
                    for task, guess in zip(tasks, guesses, strict=True)
                ]
            )
            self.best_forward = np.zeros(len(self.level))
            self.open_arcs = np.empty(0, np.int64)  # leave a finished node, enter an unfinished one

    def run(self) -> list[Expansion]:
        entering = _by_level(np.argsort(self.dst, kind="stable"), self.level[self.dst])
        if self.beam is None:
            for arcs in entering:
                self._exact_level(arcs)
        else:
            leaving = _by_level(np.arange(len(self.src)), self.level[self.src])
            for opened, arcs in zip(leaving, entering, strict=True):
                self._pruned_level(opened, arcs, self.beam)
        src, dst, arc = map(np.concatenate, zip(*self.found, strict=True))
        self.found.clear()
        # Exact search scores last, all at once, so that each distinct context is scored once.
        logprob = self._logprob(src, arc) if self.beam is None else np.concatenate(self.logprobs)
        return self._split(src, dst, arc, logprob)

    def _exact_level(self, arcs: Ints) -> None:
        src, arc = self._pairs(arcs, self.budget - self.arcs)
        model_state = self._advanced(src, arc)
        table = RowTable(2)
        dst = table.add(self.dst[arc], model_state) + self.states
        self._add_states(*table.columns(np.arange(len(table))))
        self.found.append((src, dst, arc))
        self.arcs += len(arc)

    def _pruned_level(self, opened: Ints, arcs: Ints, beam: float) -> None:
        # Every path crosses one open arc, so the best of them guesses the best path's score.
        crossing = np.concatenate([self.open_arcs, opened[self.state_count[self.src[opened]] > 0]])
        best = np.full(len(self.tasks), -np.inf)
        nodes = self.src[crossing]
        np.maximum.at(
            best, self.task_of_node[nodes], self.best_forward[nodes] + self.outlook[crossing]
        )
        self.open_arcs = crossing[self.level[self.dst[crossing]] > self.level[self.dst[arcs[0]]]]

        src, arc = self._pairs(arcs, self.budget)
        kept = (
            self.forward[src] + self.outlook[arc] >= best[self.task_of_node[self.src[arc]]] - beam
        )
        src, arc = src[kept], arc[kept]
        self.arcs += len(arc)
        if self.arcs > self.budget and self.max_states is None:
            raise _OverBudget
        if not len(arc):
            return
        logprob = self._logprob(src, arc)
        forward = self.forward[src] + self.fixed[arc] + self.lm_weight[arc] * logprob

        # Best first within each node, so that a state's first arc is its best history.
        order = np.lexsort((-forward, self.dst[arc]))
        src, arc, logprob, forward = src[order], arc[order], logprob[order], forward[order]
        if self.windows:
            key, moves = np.where(self.is_final[arc], 0, self.window[src]), self.moves_on[arc]
            key[moves] = self.windows.advance(key[moves], self.word[arc[moves]])
        else:
            key = self._advanced(src, arc)
        dst = RowTable(2).add(self.dst[arc], key)
        firsts = np.unique(dst, return_index=True)[1]
        self.found.append((src, dst + self.states, arc))
        self.logprobs.append(logprob)
        self.forward = _extended(self.forward, self.states, forward[firsts])
        self.window = _extended(self.window, self.states, key[firsts])
        model_state = self._advanced(src[firsts], arc[firsts]) if self.windows else key[firsts]
        nodes = self.dst[arc[firsts]]
        self._add_states(nodes, model_state)
        self.best_forward[nodes] = self.forward[self.first_state[nodes]]

    def _pairs(self, arcs: Ints, room: int) -> tuple[Ints, Ints]:
        """(state, arc) for each arc and each state of the node that it leaves."""
        counts = self.state_count[self.src[arcs]]
        if self.max_states is None and counts.sum() > room:
            raise _OverBudget
        states = ranges(self.first_state[self.src[arcs]], counts)
        return states.astype(np.int32), np.repeat(arcs.astype(np.int32), counts)

    def _advanced(self, src: Ints, arc: Ints) -> Ints:
        states, moves = self.model_state[src], self.moves_on[arc]
        if moves.any():
            states[moves] = self.scorer.advance(states[moves], self.word[arc[moves]])
        states[self.is_final[arc]] = 0  # nothing follows, so all histories merge
        return states

    def _logprob(self, src: Ints, arc: Ints) -> Floats:
        logprob, words = np.zeros(len(arc)), self.word[arc]
        if (scored := words != NO_TOKEN).any():
            logprob[scored] = self.scorer.logprob(self.model_state[src[scored]], words[scored])
        if self.mixing is None:
            return logprob
        return np.logaddexp(logprob + self.mixing[0, arc], self.mixing[1, arc])

    def _add_states(self, nodes: Ints, model_states: Ints) -> None:
        """`nodes` is sorted."""
        firsts = np.flatnonzero(np.diff(nodes, prepend=-1))
        self.first_state[nodes[firsts]] = self.states + firsts
        self.state_count[nodes[firsts]] = np.diff(firsts, append=len(nodes)).clip(
            1, self.max_states
        )
        self.node = _extended(self.node, self.states, nodes)
        self.model_state = _extended(self.model_state, self.states, model_states)
        self.states += len(nodes)

    def _split(self, src: Ints, dst: Ints, arc: Ints, logprob: Floats) -> list[Expansion]:
        """One expansion for each task. States and arcs were made in topological order."""
        owner = self.task_of_node[self.node[: self.states]].astype(
            np.min_scalar_type(len(self.tasks))
        )
        number = np.empty(self.states, np.int32)
        expansions = []
        for first_arc, states, arcs in zip(
            self.first_arcs, _groups(owner), _groups(owner[src]), strict=True
        ):
            number[states] = np.arange(len(states))
            graph = Graph(len(states), number[src[arcs]], number[dst[arcs]])
            if self.beam is not None:  # drop the dead ends
                graph, kept = graph.only(np.ones(len(arcs), bool))
                arcs = arcs[kept]
            over_budget = self.max_states is not None
            expansions.append(Expansion(graph, arc[arcs] - first_arc, logprob[arcs], over_budget))
        return expansions


def _unmixed(arcs: int) -> tuple[Floats, Floats]:
    return np.zeros(arcs), np.full(arcs, -np.inf)


def _groups(keys: Ints) -> list[Ints]:
    """The positions of each key, for the keys that occur, in rising order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _by_level(arcs: Ints, level_of_arc: Ints) -> list[Ints]:
    return [arcs[group] for group in _groups(level_of_arc[arcs])]


def _extended(array: np.ndarray, used: int, values: np.ndarray) -> np.ndarray:
    """`array[:used]` followed by `values`, in an array with room to spare."""
    if used + len(values) > len(array):
        array = np.concatenate([array[:used], np.empty(used + len(values), array.dtype)])
    array[used : used + len(values)] = values
    return array
