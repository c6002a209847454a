"""What an evaluator returns and prints."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, overload

from memest import _arguments as check
from memest._config import FilePath
from memest._estimate import Estimate
from memest._inputs import Inputs
from memest._layer_type import (
    LayerType,
    Partition,
    checked_partition,
    is_body,
    is_partition,
    layer_type_of,
    partition_of,
    stage_line,
)
from memest._logger import logger
from memest._native import engine
from memest._shapes import NodeLog, insight, node_log, one_or_distinct, to_mib, whole_mib

#: MemEst's names for Huawei's machines, and their accelerators.
_DEVICE_TYPES = {"A2": "Ascend-910B", "A3": "Ascend-910C"}


def _stage_number(stage_id: object) -> int:
    return check.whole_number("stage_id", stage_id)


def _chosen_stage(spec_stage_id: object) -> int | None:
    if spec_stage_id is None or spec_stage_id == -1:
        return None
    return check.whole_number("spec_stage_id", spec_stage_id)


class Results(Inputs):
    """The part of `EvaluatorV2` that reports on a job."""

    def estimate(self) -> Estimate:
        """The whole result in bytes, with the verdict."""
        native = self._native
        with self._progress():
            return Estimate(native.document(False, None), native.table(False, None), native.svg())

    @overload
    def estimate_peak(
        self,
        stages: Partition | None = None,
        verbose: bool = False,
        spec_stage_id: int | None = -1,
        plot: bool | FilePath = False,
    ) -> int: ...

    @overload
    def estimate_peak(
        self, verbose: bool, /, spec_stage_id: int | None = -1, plot: bool | FilePath = False
    ) -> int: ...

    def estimate_peak(self, *args: Any, **keywords: Any) -> int:
        """The highest stage's live tensors.

        `stages` is a partition to price in place of the job's, and may be left out before the
        other arguments. `verbose` prints the table with every layer, and `spec_stage_id` with one
        stage's. `plot` is the path of an SVG to write; True stands for `memest.svg`.
        """
        if args and is_partition(args[0]) and "stages" not in keywords:
            stages, args = args[0], args[1:]
        else:
            stages = keywords.pop("stages", None)
        with self._partition(stages):
            return self._estimate_peak(*args, **keywords)

    def _estimate_peak(
        self, verbose: bool = False, spec_stage_id: int | None = -1, plot: bool | FilePath = False
    ) -> int:
        if verbose and not isinstance(verbose, str) and isinstance(verbose, Iterable):
            check.refuse("verbose", "True or False", verbose)
        stage = _chosen_stage(spec_stage_id)
        path = check.path("plot", "memest.svg" if plot is True else plot) if plot else None
        if path:
            engine.check_plot_path(path)
        with self._progress():
            result = self._native.document(False, None)
            table = self._native.table(bool(verbose), stage) if verbose or stage is not None else ""
            svg = self._native.svg() if path else ""
        print(table, end="", flush=bool(path))
        if path:
            engine.write_whole(path, svg)
        for note in result["unmodelled"]:
            self._warn(f"left out: {note}")
        return to_mib(result["peak_bytes"])

    def mem_fit(self, mem: float, tolerance: float = 0, margin: float = 0) -> bool:
        """Whether `mem` is at most the capacity less `margin`, or within `tolerance` of that."""
        slack = (check.mib_as_bytes("tolerance", tolerance), check.mib_as_bytes("margin", margin))
        fits = self._native.fits(check.mib_as_bytes("mem", mem), *slack)
        result = self._native.document(False, None)
        is_peak = mem == to_mib(result["peak_bytes"])
        if fits and is_peak and not self._native.fits(result["required_bytes"], *slack):
            logger.warning(
                "memest: warning: the live tensors fit, but with the allocator's pool and the "
                "context the job needs %d MB, which does not",
                to_mib(result["required_bytes"]),
            )
        return fits

    def static_mem_stage(self, stage_id: int) -> int:
        return to_mib(self._stage(stage_id)["static_bytes"])

    def dynamic_mem_stage(self, stage_id: int) -> int:
        return to_mib(self._stage(stage_id)["dynamic_bytes"])

    def logs_mem_stage(self, stage_id: int) -> NodeLog:
        """A record for each (stage, chunk, layer, initial)."""
        result = self._native.document(False, _stage_number(stage_id))
        return node_log(result["stages"][stage_id], result["job"])

    def static_mem_layer(self, node: LayerType | str, stage_id: int) -> int | list[int]:
        """One layer of the stage, were it of this type; a list where the layers differ."""
        stage = _stage_number(stage_id)
        return one_or_distinct(self._native.static_mem_layer(layer_type_of(node).value, stage))

    def dynamic_mem_layer(self, node: LayerType | str, stage_id: int) -> int | list[int]:
        """The same for what it keeps for all micro-batches in flight, with its buffers."""
        stage = _stage_number(stage_id)
        return one_or_distinct(self._native.dynamic_mem_layer(layer_type_of(node).value, stage))

    def estimate_peak_insight(self, stages: Partition | None = None) -> list[dict[str, Any]]:
        """Each stage's peak by category, for the job's partition or for this one."""
        with self._partition(stages):
            result = self._native.document(True, None)
        return [insight(stage, result["job"]) for stage in result["stages"]]

    def estimate_layer_memory(
        self, stages: Partition | int | None = None, ppb_format: Any = 1, device_type: object = None
    ) -> dict[str, Any]:
        """The input of HyperParallel's pipeline balancer, in its format 1 or 2.

        Its times are those on `device_type`, if one is named. `stages` may be left out before the
        other arguments.
        """
        if isinstance(stages, int):
            if ppb_format != 1:
                device_type = ppb_format
            stages, ppb_format = None, stages
        describe = partial(self._native.layer_memory, check.whole_number("ppb_format", ppb_format))
        with self._partition(stages):
            description = describe(b"")
            if device_type is None:
                return description
            name = str(getattr(device_type, "name", device_type))
            try:
                return describe(check.text("device_type", _DEVICE_TYPES.get(name.upper(), name)))
            except engine.InputError as error:
                cause = str(error).removeprefix("set_strategy: ")
                self._warn(f"device_type is left out, and the times are the job's own: {cause}")
                return description

    @staticmethod
    def mb(x: Any) -> Any:
        """Bytes as whole MiB: of a number, of a tuple's sum, or of each value of a dict."""
        return whole_mib(x)

    @staticmethod
    def is_regular_layer(lay: LayerType | str) -> bool:
        """False for the embedding and the output."""
        return is_body(layer_type_of(lay))

    # The parts of `memest show`.

    def print_ccfg(self) -> None:
        print(self._native.ccfg_text(), end="")

    def print_ctx(self) -> None:
        print(self._native.ctx_text(), end="")

    def print_node_eval(self) -> None:
        print(self._native.formulas_text(), end="")

    def print_stages(
        self, stages: Partition | int | None = None, spec_stage_id: int | None = -1
    ) -> None:
        """Prints a partition, or one stage of it. With no argument it prints the job's table."""
        if isinstance(stages, int):
            stages, spec_stage_id = None, stages
        chosen = _chosen_stage(spec_stage_id)
        partition = checked_partition(stages)
        if not partition and chosen is None:
            print(self._native.stages_text(), end="")
            return
        partition = partition or partition_of(self._native.document(True, None))
        if chosen is not None and not 0 <= chosen < len(partition):
            raise engine.InputError(
                f"there is no stage {chosen}; the partition has stages 0 to {len(partition) - 1}"
            )
        for stage in range(len(partition)) if chosen is None else [chosen]:
            logger.output(stage_line(stage, partition[stage]))

    def all_stage_micro_factors(self) -> list[list[int]]:
        """Prints and returns the micro-batches in flight, as [stage][chunk]."""
        counts = self._native.micro_factors()
        for stage, chunks in enumerate(counts):
            logger.output("stage %d: %s in flight", stage, chunks)
        return counts

    def _progress(self) -> closing[engine.ProgressLine]:
        return closing(engine.ProgressLine(self._is_logging))

    @contextmanager
    def _partition(self, stages: Partition | None) -> Iterator[None]:
        partition = checked_partition(stages)
        if partition:
            self._native.set_partition(
                [[[node.value for node in chunk] for chunk in stage] for stage in partition]
            )
        try:
            yield
        finally:
            if partition:
                self._native.set_partition([])

    def _stage(self, stage_id: int) -> Any:
        return self._native.document(False, _stage_number(stage_id))["stages"][stage_id]
