"""The equations of Wang, Ling and Hu (2019) in their plainest form.

The tuned model must equal this in outputs and gradients, and the speed benchmark times it as the baseline: packed
`torch.nn.LSTM`, fp32, and every candidate of every question encoded anew. It reads the weights of a tuned model.
"""

import torch
from torch import nn
from torch.nn.functional import cosine_similarity, gelu
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from mlta.tokenization.relation_text import level_tokens


class PlainMlta:
    def __init__(self, model, processor):
        self.model, self.config, self.tokenizer = model, model.config, processor.tokenizer
        self.vocabularies = [(level, {t: i for i, t in enumerate(tokens)}) for level, tokens in processor.vocabularies]
        width = self.config.hidden_size
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def bilstm(self, layer, sequences):
        """Eqs. 1 and 8."""
        weights = {}
        for direction, suffix in enumerate(["l0", "l0_reverse"]):
            weights[f"weight_ih_{suffix}"] = layer.input_weight[direction]
            weights[f"weight_hh_{suffix}"] = layer.hidden_weight[direction]
            weights[f"bias_ih_{suffix}"] = layer.bias[direction]
            weights[f"bias_hh_{suffix}"] = torch.zeros_like(layer.bias[direction])
        packed = pack_sequence(sequences, enforce_sorted=False)
        packed, _ = torch.func.functional_call(self.lstm, weights, (packed,))
        states, lengths = pad_packed_sequence(packed, batch_first=True)
        return [row[:length] for row, length in zip(states.unbind(), lengths.tolist())]  # noqa: B905

    def summarise(self, embedding, layer, ids, counts):
        """Eqs. 9 to 11, for the candidates of all questions."""
        if not ids:
            return [None] * len(counts)
        states = self.bilstm(layer, embed(embedding, ids))
        return torch.stack([row.mean(0) for row in states]).split(counts)

    def characters(self, texts):
        return self.tokenizer([text or "\0" for text in texts])["input_ids"]

    def pool(self, pooling, states):
        """Eqs. 2 to 6, then the feed-forward layer."""
        if pooling.kind == "mean":
            pooled = states.mean(0)
        else:
            inner = pooling.key(states) + (pooling.query(states.mean(0)) if pooling.kind == "inner" else 0)
            pooled = (pooling.score(torch.tanh(inner)).softmax(0).T @ states).flatten()
        enter, candidate, show = pooling.feedforward.gates(pooled).chunk(3)
        return torch.sigmoid(show) * torch.tanh(torch.sigmoid(enter) * torch.tanh(candidate))

    def attend(self, level, states, relations):
        """Eqs. 12 and 13."""
        attention = self.model.relation_pooling
        inner = (states @ attention.key[level].T)[None] + (relations @ attention.query[level].T)[:, None]
        return (torch.tanh(inner) @ attention.score[level]).softmax(1) @ states

    def __call__(self, rows):
        """For each row: log SE [subjects], the relation scores [relations] and the score of "none of these"."""
        model, config, encoder = self.model, self.config, self.model.encoder
        questions = embed(encoder.characters, self.characters(row["question"] for row in rows))
        questions = self.bilstm(encoder.upper, self.bilstm(encoder.lower, questions))
        names = [row["subject_candidates"] or [""] for row in rows]
        ids = self.characters(name for own in names for name in own)
        subjects = self.summarise(encoder.characters, encoder.subject, ids, [len(own) for own in names])
        pools = [row["relation_candidates"] or [] for row in rows]
        levels = []
        for index, (level, vocabulary) in enumerate(self.vocabularies):
            ids = [[vocabulary.get(token, 0) for token in level_tokens(name, level)] for own in pools for name in own]
            counts = [len(own) for own in pools]
            levels.append(self.summarise(encoder.level_embeddings[index], encoder.level_layers[index], ids, counts))

        results = []
        for index, (row, states) in enumerate(zip(rows, questions, strict=True)):
            linked = config.cosine_scale * cosine_similarity(self.pool(model.linking_pooling, states), subjects[index])
            if config.span_linking:
                ends = [
                    torch.cat([states[start], states[end - 1]]) * (start >= 0)
                    for start, end in row["subject_spans"] or [(-1, -1)]
                ]
                linked = linked + perceptron(model.span_scorer, torch.stack(ends))
            scores = torch.zeros(len(levels), 0)
            if pools[index]:
                scores = torch.stack([self.match(number, states, level[index]) for number, level in enumerate(levels)])
            if config.level_fusion == "probabilities":
                relations, none = scores.softmax(1).mean(0).log(), torch.tensor(-1e4)  # Eqs. 14 and 15
            else:
                relations = scores.mean(0) + model.match_bias[0] + model.standing_bias[0]
                none = perceptron(model.none_scorer, states.mean(0)) + config.cosine_scale / 4
            results.append((linked.log_softmax(0), relations, none))  # Eq. 7
        return results

    def match(self, level, states, relations):
        if self.config.relation_pooling == "target":
            pooled = self.attend(level, states, relations)
        else:
            pooled = self.pool(self.model.relation_pooling, states)
        return self.config.cosine_scale * cosine_similarity(pooled, relations)

    def loss(self, rows):
        """Eq. 16."""
        losses = []
        for row, (subjects, relations, none) in zip(rows, self(rows), strict=True):
            relations = torch.cat([relations, none[None]]).log_softmax(0)
            losses.append(-subjects[row["right_subjects"][0]] - relations[row["right_relations"][0]])
        return torch.stack(losses).mean()


def embed(embedding, sequences):
    return embedding(torch.tensor([token for ids in sequences for token in ids])).split([len(ids) for ids in sequences])


def perceptron(scorer, features):
    return scorer.out(gelu(scorer.hidden(features)))[..., 0]
