"""Lets the backward pass of one custom function, as in a benchmark of attention, leave its gradients uncomputed."""
from __future__ import annotations

from typing import Any, Sequence

import torch
from torch.autograd.function import BackwardCFunction

from .results import results
from .storages import storages_in


def lone_function(roots: Sequence[Any]) -> Any:
    """The custom function that makes up the whole graph, straight from the leaves. `None` for any other graph."""
    node: Any = getattr(roots[0], "grad_fn", None) if len(roots) == 1 else None
    if not isinstance(node, BackwardCFunction):
        return None
    inputs = [earlier for earlier, _ in node.next_functions if earlier is not None]
    are_leaves = all(hasattr(earlier, "variable") for earlier in inputs) and len(set(inputs)) == len(inputs)
    return node if are_leaves and not getattr(node._forward_cls, "boxed_grads_call", False) else None


def hand_to_leaves(node: Any, returned: Any) -> tuple[Any, ...]:
    """Stores each uncomputed gradient that PyTorch would only have stored. Returns the others for it to add up."""
    gradients = list(returned) if isinstance(returned, tuple) else [returned]
    leaves = [earlier.variable for earlier, _ in node.next_functions if earlier is not None]
    wanted = [position for position, is_wanted in enumerate(node.needs_input_grad[:len(gradients)]) if is_wanted]
    storages = storages_in(gradients)
    # PyTorch adds to these in C++.
    earlier_gradients = [leaf.grad for leaf in leaves]
    for position, leaf in zip(wanted, leaves):
        gradient = gradients[position]
        if isinstance(gradient, torch.Tensor) and gradient.layout == torch.strided and takes_as_it_is(leaf, gradient):
            storage = gradient.untyped_storage()
            if results.is_waiting(storage) and storages.count(storage) == 1:
                leaf.grad, gradients[position] = gradient, None
    for storage in storages_in((gradients, earlier_gradients)):
        results.settle(storage)
    return tuple(gradients)


def takes_as_it_is(leaf: torch.Tensor, gradient: torch.Tensor) -> bool:
    has_hooks = leaf._backward_hooks or leaf._post_accumulate_grad_hooks
    forms = [(tensor.dtype, tensor.shape, tensor.stride()) for tensor in (leaf, gradient)]
    return leaf.grad is None and not has_hooks and forms[0] == forms[1]
