"""Low-rank adaptation (Hu et al., 2021), which keeps the trained difference small enough to ship."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mlta.difference import DOWN, UP, apply_difference
from mlta.modeling_mlta import MltaForKnowledgeBaseQA


def _add_update(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + functional.linear(functional.linear(inputs[0], getattr(layer, DOWN)), getattr(layer, UP))


class LowRank:
    """Freezes the encoder's matrices, and gives each linear layer in its blocks a trainable update of this rank."""

    def __init__(self, model: MltaForKnowledgeBaseQA, rank: int) -> None:
        self.model = model
        encoder = model.get_submodule("encoder.model")
        for name, weight in encoder.named_parameters():
            weight.requires_grad_(weight.ndim == 1 and not name.startswith(("pooler", "embeddings")))
        self.layers = [
            layer for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear) and "pooler" not in name
        ]
        for layer in self.layers:
            down = torch.randn(rank, layer.in_features) * (3 * layer.in_features) ** -0.5
            layer.register_parameter(DOWN, nn.Parameter(down))
            layer.register_parameter(UP, nn.Parameter(torch.zeros(layer.out_features, rank)))
        self.hooks = [layer.register_forward_hook(_add_update) for layer in self.layers]

    @torch.no_grad()
    def approach(self, weights: dict[str, Tensor]) -> None:
        """Start as near to these weights as updates of this rank come."""
        for name, own in self.model.named_parameters():
            if name.endswith(UP):
                layer = self.model.get_submodule(name.removesuffix(f".{UP}"))
                change = weights[name.removesuffix(UP) + "weight"] - layer.get_parameter("weight")
                directions = torch.linalg.svd(change, full_matrices=False).Vh[: own.shape[1]]
                layer.get_parameter(DOWN)[: len(directions)] = directions
                own[:, : len(directions)] = change @ directions.T
            elif own.requires_grad and not name.endswith(DOWN):
                own.copy_(weights[name])

    def merge(self) -> dict[str, Tensor]:
        """Make the model an ordinary one again, and return what was trained, in fp16 as it ships."""
        trained = {
            name: weight.detach().half() for name, weight in self.model.named_parameters() if weight.requires_grad
        }
        for layer, hook in zip(self.layers, self.hooks, strict=True):
            hook.remove()
            delattr(layer, DOWN)
            delattr(layer, UP)
        apply_difference(self.model, trained)
        self.model.requires_grad_(True)
        return {name: weight.cpu() for name, weight in trained.items()}
