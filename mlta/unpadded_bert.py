"""A BERT encoder for answering on a CPU: no padding, weights laid out once, and int8 products on request."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlta.modeling_mlta.encoders import PretrainedEncoder
from mlta.modeling_mlta.sequences import Layout

Linear = Callable[[Tensor], Tensor]
_BLOCK_TOKENS = 256
"""A block of this many tokens goes through all the layers while its activations are in the cache."""


def _plain(weight: Tensor, bias: Tensor) -> Linear:
    columns = weight.T.contiguous()
    return lambda tokens: torch.addmm(bias, tokens, columns)


def _int8(weight: Tensor, bias: Tensor) -> Linear:
    """Each token has its own scale and the integer product is exact, so no token depends on the rest of its batch.

    Weights keep 7 bits, as a CPU without VNNI would overflow with 8.
    """
    scales = weight.abs().amax(1).clamp_min(1e-12) / 63
    packed = torch.ops.onednn.qlinear_prepack((weight / scales[:, None]).round().to(torch.int8), None)
    zeros, middle = torch.zeros(len(scales), dtype=torch.long), torch.tensor(128.5)

    def linear(tokens: Tensor) -> Tensor:
        steps = tokens.abs().amax(1, keepdim=True).clamp_min_(1e-12).div_(127)
        codes = torch.addcmul(middle, tokens, steps.reciprocal()).int().to(torch.uint8)
        products: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            codes, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(bias, products, steps, out=products)

    return linear


class UnpaddedBert(PretrainedEncoder):
    """Stands in for a `PretrainedEncoder` whose weights no longer change."""

    def __init__(self, encoder: PretrainedEncoder, int8: bool) -> None:
        nn.Module.__init__(self)
        self.model = encoder.model

        def joined(*parts: Any) -> Linear:
            weight, bias = torch.cat([own.weight for own in parts]), torch.cat([own.bias for own in parts])
            return (_int8 if int8 else _plain)(weight.detach(), bias.detach())

        self.layers = [
            (
                joined(own.attention.self.query, own.attention.self.key, own.attention.self.value),
                joined(own.attention.output.dense),
                own.attention.output.LayerNorm.forward,
                joined(own.intermediate.dense),
                joined(own.output.dense),
                own.output.LayerNorm.forward,
            )
            for own in self.model.encoder.layer
        ]

    @staticmethod
    def fits(encoder: Any) -> bool:
        if not isinstance(encoder, PretrainedEncoder):
            return False
        model, config = encoder.model, encoder.model.config
        plain = config.model_type == "bert" and config.hidden_act == "gelu" and not config.is_decoder
        return bool(plain and model.device.type == "cpu" and model.dtype == torch.float32)

    def _read(self, ids: Tensor, layout: Layout) -> Tensor:
        embeddings = self.model.embeddings
        states = embeddings.word_embeddings(ids[layout.mask]) + embeddings.token_type_embeddings.weight[0]
        states = embeddings.LayerNorm(states + embeddings.position_embeddings(layout.places))
        blocks: list[list[int]] = [[]]
        for length in layout.lengths.tolist():
            if sum(blocks[-1]) >= _BLOCK_TOKENS:
                blocks.append([])
            blocks[-1].append(length)
        return torch.cat(list(map(self._block, states.split(list(map(sum, blocks))), blocks)))

    def _block(self, states: Tensor, lengths: list[int]) -> Tensor:
        """Texts of one length lie together, and only they share an attention call."""
        heads, distinct = self.model.config.num_attention_heads, list(dict.fromkeys(lengths))
        sizes = [length * lengths.count(length) for length in distinct]
        for project, merge, first_norm, widen, narrow, second_norm in self.layers:
            attended = []
            for length, group in zip(distinct, project(states).split(sizes), strict=True):
                query, key, value = group.view(len(group) // length, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
                mixed = functional.scaled_dot_product_attention(query, key, value)
                attended.append(mixed.transpose(1, 2).reshape(len(group), -1))
            states = first_norm(merge(torch.cat(attended)).add_(states))
            states = second_norm(narrow(functional.gelu(widen(states))).add_(states))
        return states
