"""The baseline: embed every triple with sentence-transformers, and answer from the nearest."""

import numpy as np
from sentence_transformers import SentenceTransformer

from mlta.knowledge.text import folded
from mlta.tokenization.relation_text import relation_phrase


class Retrieval:
    """Reads the same facts as mlta. It answers with the end of the triple that the question does not name, gives
    every value of that fact, and never refuses."""

    def __init__(self, kb, vectors=None):
        self.kb, self.encoder = kb, SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
        self.facts = [
            (node, edge, value)
            for node in range(len(kb.ids))
            for edge in kb.edges_of(node)
            if edge % 2 == 0
            for value in kb.targets(node, edge).tolist()
        ]
        phrases = [relation_phrase(label) for label in kb.relation_labels]
        texts = [f"{kb.names[s]} {phrases[edge >> 1]} {kb.names[o]}" for s, edge, o in self.facts]
        self.vectors = self.embed(texts) if vectors is None else vectors

    def embed(self, texts):
        return self.encoder.encode(texts, batch_size=64, normalize_embeddings=True)

    def __call__(self, questions):
        nearest = (self.embed(questions) @ self.vectors.T).argmax(1)
        return [self.answer(question, *self.facts[index]) for question, index in zip(questions, nearest, strict=True)]

    def answer(self, question, subject, edge, value):
        words = set(folded(question))

        def named(node):
            return np.mean([word in words for word in folded(self.kb.names[node])] or [0])

        values = self.kb.values(value, edge + 1) if named(value) > named(subject) else self.kb.values(subject, edge)
        return {"status": "answered", "answers": [v.name for v in values], "answer_ids": [v.id for v in values]}
