"""The arguments of a call, with each tensor replaced by a guarded copy."""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import torch

from autotune.targets.triton.regions import Argument, GuardedStorage, Region

OUTPUT_SCALES = (0.5, 0.33, 0.72, 0.21)
"""An output often still holds the right answer of an earlier call, which would hide a launch that
writes only a part of it. Scaling spoils that answer. Unlike NaN, it leaves valid data for a kernel
that updates in place, and zeros for one that accumulates. Each output has its own factor, since
one may be proportional to another.
"""
_ADDRESSES = range(1 << 44, 1 << 48)


class Copies:
    """They keep the strides, the alignment and the aliasing of the caller's tensors."""

    def __init__(self, named: Mapping[str, Any], zeroed: Collection[str]) -> None:
        """Each launch starts with the arguments in `zeroed` set to zero."""
        by_storage: dict[tuple[torch.device, int], list[Argument]] = {}
        for argument in tensors_in(named):
            if argument.tensor.untyped_storage().nbytes():
                by_storage.setdefault(_storage_key(argument.tensor), []).append(argument)
        self._storages = {
            key: GuardedStorage(own, number) for number, (key, own) in enumerate(by_storage.items())
        }
        self.regions = [region for one in self._storages.values() for region in one.regions]
        self.named = {name: _replaced(name, value, self._copy_of) for name, value in named.items()}
        self._zeroed = [one.tensor for one in tensors_in({n: self.named[n] for n in zeroed})]
        self.outputs: list[Region] = []
        """The regions that some launch was seen to write."""
        self.writes: Counter[Region] = Counter()
        """How many of the launches in `find_outputs` wrote each."""
        for region in self.regions:
            if set(region.names) & set(zeroed):
                self.add_output(region, spoil=False)

    def add_output(self, region: Region, *, spoil: bool) -> None:
        if region not in self.outputs:
            self.outputs.append(region)
        if spoil:
            region.scale = OUTPUT_SCALES[self.outputs.index(region) % len(OUTPUT_SCALES)]

    def find_outputs(self, launch: Callable[[], object]) -> None:
        """Sees what a launch changes. It must not find the right answer already in place, so each
        array of floats is scaled by a factor of its own. Integers may be indices, and stay.
        """
        scales = [region.scale for region in self.regions]
        for number, region in enumerate(self.regions):
            if region.is_float:
                region.scale = 0.93 - 0.37 * number / len(self.regions)
        try:
            self.restore(everything=True)
            launch()
            changed = [region for region in self.regions if region.is_changed()]
        finally:
            for region, scale in zip(self.regions, scales, strict=True):
                region.scale = scale
        self.writes.update(changed)
        for region in changed:
            self.add_output(region, spoil=True)
        self.restore(everything=True)

    def restore(self, *, everything: bool = False) -> None:
        for region in self.regions if everything else self.outputs:
            region.restore()
        for storage in self._storages.values() if everything else ():
            storage.restore_guards()
        for tensor in self._zeroed:
            tensor.zero_()

    def overrun(self) -> str | None:
        """The name of an argument whose guard zones were written."""
        damaged = (one.name for one in self._storages.values() if not one.guards_are_intact())
        return next(damaged, None)

    def changed_inputs(self) -> list[Region]:
        return [one for one in self.regions if one not in self.outputs and one.is_changed()]

    def _copy_of(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        storage = self._storages.get(_storage_key(tensor))
        return storage.copy_of(tensor) if storage else tensor


def tensors_in(named: Mapping[str, Any]) -> Iterator[Argument]:
    for name, value in named.items():
        found: list[Argument] = []
        _replaced(name, value, lambda *argument: found.append(Argument(*argument)))  # noqa: B023
        yield from found


def foreign_array(named: Mapping[str, Any]) -> str | None:
    """The name of an argument that points to memory, but not through a PyTorch tensor."""

    def is_foreign(value: Any) -> bool:
        if isinstance(value, tuple):
            return any(map(is_foreign, value))
        is_known = isinstance(value, torch.Tensor) or _wraps_tensor(value)
        return hasattr(value, "data_ptr") and not is_known

    return next((name for name, value in named.items() if is_foreign(value)), None)


def address_holder(named: Mapping[str, Any]) -> str | None:
    """The name of an argument that seems to hold the address of other memory."""
    numbers = {name: value for name, value in named.items() if type(value) is int}
    for argument in tensors_in(named):
        tensor = argument.tensor
        if tensor.dtype in (torch.int64, torch.uint64) and tensor.numel():
            numbers[argument.name] = int(tensor.view(torch.int64).max())
    return next((name for name, number in numbers.items() if number in _ADDRESSES), None)


def _replaced(name: str, value: Any, replace: Callable[[str, torch.Tensor], object]) -> Any:
    if isinstance(value, torch.Tensor):
        return replace(name, value)
    if isinstance(value, tuple) and not isinstance(value, torch.Size):
        items = [_replaced(f"{name}[{i}]", item, replace) for i, item in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if _wraps_tensor(value):
        wrapper = copy.copy(value)
        wrapper.base = replace(name, value.base)
        return wrapper
    return value


def _wraps_tensor(value: Any) -> bool:
    """A tensor descriptor does, and so does the result of `triton.reinterpret`."""
    return isinstance(getattr(value, "base", None), torch.Tensor)


def _storage_key(tensor: torch.Tensor) -> tuple[torch.device, int]:
    return tensor.device, tensor.untyped_storage().data_ptr()
