"""Calls the user's `reference=` on the copies, and keeps what it gives as the right results."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch

from autotune.errors import StudyError
from autotune.targets.triton.comparison import Expected
from autotune.targets.triton.copies import Copies, tensors_in
from autotune.targets.triton.regions import Region
from autotune.targets.triton.tolerance import Tolerance


def reference_results(
    reference: Callable[..., object], copies: Copies, tolerance: Tolerance
) -> dict[Region, Expected]:
    """It writes its results as the kernel does, or returns them."""

    def run() -> set[str]:
        results = _by_name(_call(reference, copies.named), copies)
        for name, result in {name: result.clone() for name, result in results.items()}.items():
            _tensor(copies, name).copy_(result.reshape(_tensor(copies, name).shape))
        return set(results)

    # No configuration may write what it should, so the reference's own outputs are found too.
    copies.find_outputs(run)
    returned = run()
    given = [r for r in copies.regions if r.is_changed() or returned & set(r.names)]
    if not given:
        raise StudyError("the reference neither returned a result nor wrote one to an argument")
    for region in given:
        copies.add_output(region, spoil=False)
    return {region: Expected(region, region.values.clone(), tolerance) for region in given}


def _call(reference: Callable[..., object], named: Mapping[str, Any]) -> object:
    """It gets the arguments that it names, or else all of them in the kernel's order."""
    parameters = inspect.signature(reference).parameters.values()
    plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    kinds = {parameter.kind for parameter in parameters}
    unknown = [p.name for p in plain if p.name not in named and p.default is p.empty]
    if unknown:
        raise StudyError(
            f"the reference takes `{unknown[0]}`, but the kernel was called with {', '.join(named)}"
        )
    try:
        if inspect.Parameter.VAR_POSITIONAL in kinds:
            return reference(*named.values())
        if inspect.Parameter.VAR_KEYWORD in kinds:
            return reference(**named)
        return reference(**{p.name: named[p.name] for p in plain if p.name in named})
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        raise StudyError(f"the reference raised {type(error).__name__}: {error}") from error


def _by_name(returned: object, copies: Copies) -> dict[str, torch.Tensor]:
    own = [argument.tensor for argument in tensors_in(copies.named)]
    if returned is None or any(returned is tensor for tensor in own if _is_output(tensor, copies)):
        return {}
    if not isinstance(returned, Mapping):
        most = max(copies.writes.values(), default=0)
        usual = [region for region, writes in copies.writes.items() if 2 * writes > most]
        written = {name for region in usual for name in region.names}
        outputs = [name for name in copies.named if name in written]
        several = returned if isinstance(returned, tuple | list) else [returned]
        if len(outputs) != len(several):
            raise StudyError(
                f"the kernel writes {', '.join(outputs) or 'nothing'}, so the reference must say "
                "which it returns: return a dict by the arguments' names"
            )
        returned = dict(zip(outputs, several, strict=True))
    results = {name: torch.as_tensor(result) for name, result in returned.items()}
    for name, result in results.items():
        wanted = _tensor(copies, name).shape
        if result.squeeze().shape != torch.Size(size for size in wanted if size != 1):
            raise StudyError(
                f"the reference gives `{name}` the shape {list(result.shape)}, not {list(wanted)}"
            )
    return results


def _is_output(tensor: torch.Tensor, copies: Copies) -> bool:
    """A function that writes in place, such as `torch.add(x, y, out=z)`, returns its output."""
    names = {one.name for one in tensors_in(copies.named) if one.tensor is tensor}
    return any(names & set(region.names) for region in copies.outputs)


def _tensor(copies: Copies, name: str) -> torch.Tensor:
    tensors = {argument.name: argument.tensor for argument in tensors_in(copies.named)}
    if name not in tensors:
        raise StudyError(f"the reference gives `{name}`, but the tensors are {', '.join(tensors)}")
    return tensors[name]
