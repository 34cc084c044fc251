"""A BiLSTM layer for short sequences. A GPU runs torch's own.

On a CPU it equals `torch.nn.LSTM` and is several times as fast: it projects each distinct input once, steps both
directions in one matrix product, reads no padding, and needs no `tanh`, which costs three sigmoids. With
tanh(x) = 2 sigmoid(2x) - 1, it carries twice the cell state and half the hidden state.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .sequences import Layout, in_small_steps, project


def _steps(rows: Tensor, sizes: list[int]) -> list[Tensor]:
    """[2N, D] in step order -> one [2, sequences still running, D] view for each step."""
    return [part.view(2, size, -1) for part, size in zip(rows.split([2 * size for size in sizes]), sizes, strict=True)]


class _Recurrence(torch.autograd.Function):
    """(projected inputs [U, 4H], the row of them for each slot [2N], weight [2, H, 4H]) -> hidden / 2 [2N, H]"""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)  # type: ignore[untyped-decorator]
    def forward(ctx: Any, table: Tensor, rows: Tensor, weight: Tensor, sizes: list[int], keep: bool) -> Tensor:
        width = weight.shape[1]
        hidden = table.new_empty(len(rows), width)
        ctx.steps, ctx.sizes, ctx.table_shape = [], sizes, table.shape
        half, minus_two = table.new_tensor([0.5, -2])
        before = cell_before = None
        for size, step_rows, out in zip(sizes, rows.split([2 * n for n in sizes]), _steps(hidden, sizes), strict=True):
            gates = table.index_select(0, step_rows).view(2, size, -1)
            if before is not None:
                gates.baddbmm_(before[:, :size], weight)
            enter, forget, candidate, show = gates.sigmoid_().chunk(4, 2)
            cell = torch.addcmul(enter, enter, candidate, value=-2).mul_(minus_two)
            if cell_before is not None:
                cell.addcmul_(forget, cell_before[:, :size])
            squashed = cell.sigmoid()
            before, cell_before = torch.mul(squashed - half, show, out=out), cell
            if keep:
                ctx.steps.append((gates, cell, squashed))
        ctx.save_for_backward(rows, weight, hidden)
        return hidden

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")  # type: ignore[untyped-decorator]
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor, None, None]:
        rows, weight, hidden = ctx.saved_tensors
        sizes = ctx.sizes
        grad_table, grad_weight = grad.new_zeros(ctx.table_shape), torch.zeros_like(weight)
        transposed = weight.transpose(1, 2).contiguous()
        states, grads = _steps(hidden, sizes), _steps(grad.clone(memory_format=torch.contiguous_format), sizes)
        step_rows = rows.split([2 * size for size in sizes])
        half, four = grad.new_tensor([0.5, 4])
        carried = None
        for step in reversed(range(len(sizes))):
            size, (gates, _, squashed) = sizes[step], ctx.steps[step]
            enter, forget, candidate, show = gates.chunk(4, 2)
            grad_cell = torch.ops.aten.sigmoid_backward(grads[step] * show, squashed)
            if carried is not None:
                grad_cell[:, : carried.shape[1]] += carried
            grad_gates = torch.empty_like(gates)
            grad_enter, grad_forget, grad_candidate, grad_show = grad_gates.chunk(4, 2)
            scaled = grad_cell * four
            torch.mul(candidate - half, scaled, out=grad_enter)
            torch.mul(enter, scaled, out=grad_candidate)
            torch.mul(squashed - half, grads[step], out=grad_show)
            if step:
                torch.mul(ctx.steps[step - 1][1][:, :size], grad_cell, out=grad_forget)
            else:
                grad_forget.zero_()
            grad_gates = torch.ops.aten.sigmoid_backward(grad_gates, gates)
            grad_table.index_add_(0, step_rows[step], grad_gates.view(2 * size, -1))
            if step:
                grads[step - 1][:, :size] += torch.bmm(grad_gates, transposed)
                grad_weight.baddbmm_(states[step - 1][:, :size].transpose(1, 2), grad_gates)
                carried = grad_cell.mul_(forget)
        return grad_table, None, grad_weight, None, None


_recur: Callable[..., Tensor] = _Recurrence.apply


def _schedule(layout: Layout) -> tuple[Tensor, Tensor, Tensor]:
    """Each token's rank [N] by the falling length of its sequence, each step's size [T], and the tokens before it."""
    ranks = layout.lengths.argsort(descending=True, stable=True).argsort()[layout.owners]
    sizes = layout.mask.sum(0)
    return ranks, sizes, sizes.cumsum(0) - sizes


class BiLstm(nn.Module):
    """Eqs. 1 and 8: one bidirectional layer of width d, with gates in the order of `torch.nn.LSTM`."""

    def __init__(self, width: int, inputs: int | None = None) -> None:
        super().__init__()
        self.input_weight = nn.Parameter(torch.empty(2, 2 * width, inputs or width))
        self.hidden_weight = nn.Parameter(torch.empty(2, 2 * width, width // 2))
        self.bias = nn.Parameter(torch.empty(2, 2 * width))

    def forward(self, inputs: Tensor, layout: Layout, choice: Tensor | None = None) -> Tensor:
        """inputs [N, I], or distinct inputs [U, I] with each token's `choice` among them [N] -> [N, d]"""
        if not in_small_steps(inputs):
            return self._packed(inputs if choice is None else inputs.index_select(0, choice), layout)
        width = self.bias.shape[1] // 2
        doubled = inputs.new_tensor([1, 1, 2, 1]).repeat_interleave(width // 2)
        table = project(inputs, (self.input_weight * doubled[:, None]).flatten(0, 1), (self.bias * doubled).flatten())
        weight = (self.hidden_weight.transpose(1, 2) * (2 * doubled)).contiguous()
        # Tokens lie by step, then direction, then rank.
        ranks, sizes, before = _schedule(layout)
        back = layout.lengths[layout.owners] - 1 - layout.places
        slots = torch.stack([2 * before[layout.places] + ranks, 2 * before[back] + sizes[back] + ranks], 1)
        if choice is None:
            choice = torch.arange(len(inputs), device=inputs.device)
        rows = slots.new_empty(slots.numel())
        rows[slots] = torch.stack([2 * choice, 2 * choice + 1], 1)
        halves = _recur(table.view(-1, 2 * width), rows, weight, sizes[sizes > 0].tolist(), torch.is_grad_enabled())
        return halves.index_select(0, slots.flatten()).mul_(2).view(-1, width)

    def _packed(self, inputs: Tensor, layout: Layout) -> Tensor:
        ranks, sizes, before = _schedule(layout)
        slots, sizes, width = before[layout.places] + ranks, sizes.cpu(), self.hidden_weight.shape[2]
        # cuDNN wants one buffer: each direction's two matrices, and then each one's two biases.
        matrices = [own[way] for way in (0, 1) for own in (self.input_weight, self.hidden_weight)]
        parts = [*matrices, *torch.stack([self.bias, torch.zeros_like(self.bias)], 1).flatten(0, 1)]
        buffer = torch.cat([own.flatten() for own in parts]).split([own.numel() for own in parts])
        weights = [buffer[index].view_as(parts[index]) for index in (0, 1, 4, 5, 2, 3, 6, 7)]
        start = [inputs.new_zeros(2, int(sizes[0]), width)] * 2
        packed = torch.empty_like(inputs).index_copy(0, slots, inputs)
        with torch.autocast(inputs.device.type, enabled=False):
            states, *_ = torch.lstm(packed, sizes[sizes > 0], start, weights, True, 1, 0, torch.is_grad_enabled(), True)
        return states.index_select(0, slots)
