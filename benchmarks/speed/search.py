"""The instance-based model's two searches, beside fastText and MiniLM nearest neighbours, over the same candidates.

Each system has seen the training split only. The time to index or train is left out.
"""

from collections import Counter, defaultdict

import numpy as np

from benchmarks.speed.timing import target, timed
from mlta.hardware import tune_process_memory
from mlta.training.evaluation import evaluate, load_scorer
from mlta.training.question_files import find_split, read_questions


def fasttext_classifier(train, scratch):
    import fasttext

    lines = (f"__label__{row['relation']} {row['question']}\n" for row in train)
    (scratch / "train.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(str(scratch / "train.txt"), lr=1.0, epoch=10, wordNgrams=2, dim=50, verbose=0)
    numbers = {label.removeprefix("__label__"): number for number, label in enumerate(model.labels)}
    weights = np.vstack([model.get_output_matrix(), np.zeros(model.get_dimension(), np.float32)])

    def predict(row):
        """Only the candidates are scored, which is many times faster than fastText's own `predict`."""
        pool = row["relation_candidates"]
        chosen = [numbers.get(name, -1) for name in pool]
        return pool[(weights[chosen] @ model.get_sentence_vector(row["question"])).argmax()]

    return lambda rows: list(map(predict, rows))


def nearest_neighbours(train):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")

    def embed(texts):
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, encoder.encode(distinct, batch_size=64, normalize_embeddings=True), strict=True))

    vectors, seen = embed(row["question"] for row in train), defaultdict(Counter)
    for row in train:
        seen[row["relation"]][row["question"]] += 1
    # Among equal patterns, the relation seen most often wins.
    pools = {
        name: (np.stack([vectors[text] for text in own]), 1e-4 * np.log([*own.values()])) for name, own in seen.items()
    }

    def predict(rows):
        asked = embed(row["question"] for row in rows)

        def nearest(row, name):
            return (pools[name][0] @ asked[row["question"]] + pools[name][1]).max() if name in pools else -1

        return [max(row["relation_candidates"], key=lambda name: nearest(row, name)) for row in rows]

    return predict


def run(args, scratch):
    tune_process_memory()
    train, test = (read_questions(find_split(args.relation_benchmark, split)) for split in ("train", "test"))

    def ours(search):
        scorer = load_scorer(args.instance_model, search=search)
        return lambda rows: [own["relation"] for own in evaluate(scorer, rows).predictions]

    def measure(name, system):
        system(test[:20])
        seconds, predicted = timed(system, test)
        right = 100 * np.mean([own in row["relations"] for own, row in zip(predicted, test, strict=True)])
        print(f"{name}: {len(test) / seconds:,.0f}/s, {right:.2f}% of {len(test):,}", flush=True)
        return len(test) / seconds, right

    (fast, fast_right), (slow, slow_right) = (measure(own, ours(own)) for own in ("shortlist", "exhaustive"))
    target("the shortlist over the exhaustive search", fast / slow, at_least=20)
    target("the shortlist's loss", slow_right - fast_right, " points", at_most=0.1)
    measure("fastText", fasttext_classifier(train, scratch))
    measure("MiniLM nearest neighbours", nearest_neighbours(train))
