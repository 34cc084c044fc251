"""The default model on a public graph, where many everyday words are names and each costs an encoder pass."""

import numpy as np

import mlta
from benchmarks.retrieval import Retrieval
from benchmarks.speed.timing import median_seconds, target, timed
from mlta.training.question_files import read_questions


def run(args, scratch):
    kb, texts = mlta.KnowledgeBase.load(args.graph), [row["question"] for row in read_questions(args.graph_questions)]
    qa = mlta.pipeline(kb)
    # The search takes as long whatever the vectors are, so the minutes of embedding the facts are saved.
    retrieval = Retrieval(kb, np.random.default_rng(0).standard_normal((len(kb), 384), np.float32))
    systems = {"mlta": qa, "retrieval": retrieval, "mlta, every mention read": lambda own: qa(own, beam_size=12)}
    figures = {}
    for name, system in systems.items():
        system(texts[:300])
        rate = len(texts[300:]) / timed(system, texts[300:])[0]
        figures[name] = rate, 1000 * median_seconds(system, ([text] for text in texts[300:450]))
        print("{}: {:,.0f}/s, {:.1f} ms for one".format(name, *figures[name]))
    target("questions a second on a graph", figures["mlta"][0] / figures["retrieval"][0], at_least=2)
    target("one question on a graph", figures["retrieval"][1] / figures["mlta"][1], at_least=1)
