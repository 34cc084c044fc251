"""The question-question networks. Each turns P pairs of texts into matching vectors [P, features].

Pairs are grouped by their two lengths, so no matcher sees padding and no score depends on the rest of the batch.
On a GPU, MatchPyramid pads them instead, and its pooling leaves the padding out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_matchpyramid import MatchPyramidConfig
from .recurrence import BiLstm
from .sequences import GPU_CELLS, Layout, in_small_steps, project


@dataclass
class Pairs:
    """Pairs of texts [P, 2], sorted by their lengths, over texts that lie end to end in N tokens."""

    texts: Tensor
    layout: Layout

    @cached_property
    def _shapes(self) -> list[list[int]]:
        """For each group, the number of pairs and their two lengths."""
        lengths, base = self.layout.lengths[self.texts], self.layout.mask.shape[1] + 1
        codes, counts = (lengths[:, 0] * base + lengths[:, 1]).unique_consecutive(return_counts=True)
        return torch.stack([counts, codes // base, codes % base], 1).tolist()

    @cached_property
    def sides(self) -> list[Layout]:
        return [Layout(self.layout.mask[side]) for side in self.texts.T]

    @cached_property
    def _tokens(self) -> list[Tensor]:
        places = torch.arange(self.layout.mask.shape[1], device=self.texts.device)
        starts = self.layout.starts[self.texts].T
        return [(start[:, None] + places)[side.mask] for start, side in zip(starts, self.sides, strict=True)]

    def groups(self, left: Tensor, right: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each side's features of all tokens [N, D] -> [p, left length, D] and [p, right length, D] for each group."""
        sides = [
            features.index_select(0, tokens).split([shape[0] * shape[side] for shape in self._shapes])
            for side, features, tokens in zip((1, 2), (left, right), self._tokens, strict=True)
        ]
        for (count, rows, columns), first, second in zip(self._shapes, *sides, strict=True):
            yield first.view(count, rows, -1), second.view(count, columns, -1)


class Pyramid(nn.Module):
    """One convolution, then dynamic max pooling to a fixed square. [p, rows, columns, channels] -> [p, features]"""

    def __init__(self, channels: int, config: MatchPyramidConfig) -> None:
        super().__init__()
        self.side, self.pooled = config.kernel_size, config.pooled_size
        self.kernels = nn.Linear(channels * self.side**2, config.kernels)
        self.features = config.kernels * self.pooled**2

    def forward(self, image: Tensor, sizes: Tensor | None = None) -> Tensor:
        """`sizes` [p, 2] are the rows and columns of each image, where those are padded with zeros."""
        # As a product over patches, since `conv2d` would compile a kernel for each of the many shapes.
        padded = functional.pad(image, (0, 0, *[self.side // 2] * 4))
        patches = padded.unfold(1, self.side, 1).unfold(2, self.side, 1).permute(0, 1, 2, 4, 5, 3).flatten(3)
        maps = project(patches.flatten(0, 2), self.kernels.weight, self.kernels.bias).view(*image.shape[:3], -1)
        if sizes is None:
            pooled = functional.adaptive_max_pool2d(maps.permute(0, 3, 1, 2), self.pooled).permute(0, 2, 3, 1)
        else:
            pooled = self._pool(self._pool(maps, sizes[:, 0]), sizes[:, 1])
        return pooled.flatten(1).relu()

    def _pool(self, maps: Tensor, lengths: Tensor) -> Tensor:
        """Adaptive max pooling over the first `lengths` of each [p, A, B, kernels] -> [p, B, pooled, kernels]"""
        places = torch.arange(maps.shape[1], device=maps.device)
        cuts = (torch.arange(self.pooled + 1, device=maps.device) * lengths[:, None])[..., None]
        outside = (places < cuts[:, :-1] // self.pooled) | (places * self.pooled >= cuts[:, 1:])
        return maps[:, None].masked_fill(outside[..., None, None], -torch.inf).max(2).values.transpose(1, 2)


class Windows(nn.Module):
    """A convolution along each text, before its activation. [N, D] -> [N, outputs]"""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.size, self.kernels = size, nn.Linear(inputs * size, outputs)

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        padded = functional.pad(layout.pad(tokens, 0), (0, 0, self.size // 2, self.size // 2))
        windows = torch.cat([padded[:, i : i + layout.mask.shape[1]][layout.mask] for i in range(self.size)], 1)
        return project(windows, self.kernels.weight, self.kernels.bias)


def matching_matrices(ids: Tensor, vectors: Tensor, pairs: Pairs) -> Iterator[dict[str, Tensor]]:
    """Each group's matrices [p, left length, right length]. Unknown words have ids of their own and no vector."""
    units = functional.normalize(vectors, dim=1)
    for (left, right), (left_ids, right_ids) in zip(pairs.groups(units, units), pairs.groups(ids, ids), strict=True):
        yield _matrices(left, right, left_ids, right_ids)


def _matrices(left: Tensor, right: Tensor, left_ids: Tensor, right_ids: Tensor) -> dict[str, Tensor]:
    return {"cosine": left @ right.mT, "indicator": (left_ids == right_ids.mT).to(left.dtype)}


class MatchPyramid(nn.Module):
    """Pang et al. (2016), with one channel for each kind of matching matrix."""

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__()
        self.channels, self.pyramid = config.channels, Pyramid(len(config.channels), config)
        self.features = self.pyramid.features

    def forward(self, ids: Tensor, vectors: Tensor, pairs: Pairs) -> Tensor:
        if in_small_steps(vectors):
            return torch.cat([self.pyramid(self._image(own)) for own in matching_matrices(ids, vectors, pairs)])
        layout, parts = pairs.layout, []
        units, ids = layout.pad(functional.normalize(vectors, dim=1), 0), layout.pad(ids, -1)[..., None]
        for texts in pairs.texts.split(max(1, GPU_CELLS // ids.shape[1] ** 2)):
            sizes = layout.lengths[texts]
            sides = list(zip(texts.T, sizes.amax(0).tolist(), strict=True))
            left, right = (units[:, :longest].index_select(0, own) for own, longest in sides)
            left_ids, right_ids = (ids[own, :longest] for own, longest in sides)
            matrices = _matrices(left, right, left_ids, right_ids.where(right_ids >= 0, -2))
            parts.append(self.pyramid(self._image(matrices), sizes))
        return torch.cat(parts)

    def _image(self, matrices: dict[str, Tensor]) -> Tensor:
        return torch.stack([matrices[name] for name in self.channels], 3)


class ArcI(nn.Module):
    """Hu et al. (2014): each text is convolved and pooled alone, and the two vectors are joined."""

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__()
        self.features = config.kernels * config.pooled_size**2
        self.windows = Windows(config.embedding_size, self.features, config.kernel_size)
        self.features *= 2

    def forward(self, ids: Tensor, vectors: Tensor, pairs: Pairs) -> Tensor:
        texts = pairs.layout.max(self.windows(vectors, pairs.layout)).relu()
        return texts.index_select(0, pairs.texts.flatten()).view(len(pairs.texts), -1)


class ArcII(nn.Module):
    """Hu et al. (2014): a convolution over every pair of windows, 2 x 2 pooling, and a second convolution."""

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__()
        self.windows = Windows(config.embedding_size, 2 * config.kernels, config.kernel_size)
        self.pyramid = Pyramid(config.kernels, config)
        self.features = self.pyramid.features

    def forward(self, ids: Tensor, vectors: Tensor, pairs: Pairs) -> Tensor:
        images = []
        for group in pairs.groups(*self.windows(vectors, pairs.layout).chunk(2, 1)):
            # The largest of the four sums is the sum of each side's larger term.
            left, right = (functional.max_pool1d(side.mT, 2, ceil_mode=True).mT for side in group)
            images.append(self.pyramid((left[:, :, None] + right[:, None]).relu()))
        return torch.cat(images)


class BiMpm(nn.Module):
    """Wang, Hamza and Florian (2017): each text's states are matched with the other's in four ways, and aggregated."""

    def __init__(self, config: MatchPyramidConfig) -> None:
        super().__init__()
        self.context = BiLstm(2 * config.lstm_size, config.embedding_size)
        self.perspectives = nn.Parameter(torch.empty(4, 2, config.perspectives, config.lstm_size))
        self.aggregation = BiLstm(2 * config.lstm_size, 8 * config.perspectives)
        self.features = 4 * config.lstm_size

    def forward(self, ids: Tensor, vectors: Tensor, pairs: Pairs) -> Tensor:
        states = self.context(vectors, pairs.layout)
        matched: tuple[list[Tensor], list[Tensor]] = [], []
        for group in pairs.groups(states, states):
            left, right = (side.unflatten(2, (2, -1)).permute(2, 0, 1, 3).contiguous() for side in group)
            plain = functional.normalize(left, dim=3) @ functional.normalize(right, dim=3).mT
            weights = self.perspectives[3, :, None, :, None] ** 2  # Max-pooling matching needs every pair of steps.
            lengths = [_lengths(side, self.perspectives[3]).mT for side in (left, right)]
            every = ((left[:, :, None] * weights).flatten(2, 3) @ right.mT).unflatten(2, (-1, left.shape[2]))
            every = every / (lengths[0][..., None] * lengths[1][..., None, :])
            matched[0].append(self._match(left, right, plain, every.amax(4).mT))
            matched[1].append(self._match(right, left, plain.mT, every.amax(3).mT))
        ends = []
        for parts, layout in zip(matched, pairs.sides, strict=True):
            ahead, back = self.aggregation(torch.cat(parts), layout).chunk(2, 1)
            ends += [ahead[layout.starts + layout.lengths - 1], back[layout.starts]]
        return torch.cat(ends, 1)

    def _match(self, own: Tensor, other: Tensor, plain: Tensor, pooled: Tensor) -> Tensor:
        """States [2 directions, p, length, H] and their cosines -> [p * own length, 8 * perspectives]"""
        final = torch.stack([other[0, :, -1:], other[1, :, :1]])
        attended = plain @ other  # The paper divides by the weights' sum, which a cosine all but ignores.
        nearest = other.gather(2, plain.argmax(3, keepdim=True).expand_as(own))
        ways = [
            _weigh(own * target, weights) / (_lengths(own, weights) * _lengths(target, weights))
            for target, weights in zip((final, attended, nearest), self.perspectives, strict=False)
        ]
        return torch.cat([*ways, pooled], 3).permute(1, 2, 0, 3).flatten(2).flatten(0, 1)


def _weigh(products: Tensor, weights: Tensor) -> Tensor:
    """[2, p, length, H] and [2, perspectives, H] -> [2, p, length, perspectives]"""
    weighed: Tensor = (products.flatten(1, 2) @ (weights**2).mT).unflatten(1, products.shape[1:3])
    return weighed.to(products.dtype)


def _lengths(states: Tensor, weights: Tensor) -> Tensor:
    return (_weigh(states * states, weights) + 1e-8).sqrt()


MATCHERS: dict[str, type[MatchPyramid | ArcI | ArcII | BiMpm]] = {
    "matchpyramid": MatchPyramid,
    "arc-i": ArcI,
    "arc-ii": ArcII,
    "bimpm": BiMpm,
}
