"""`ctx`: the layer being priced, the passes, and each slot's formula under MemEst's name."""

from collections.abc import Mapping
from typing import Any, Protocol

from memest._callbacks import CallFields
from memest._layer_type import LayerType, is_body
from memest._native import engine
from memest._views import Attributes, Source

#: Each under its part and its setter's keyword, and an activation also with `_activ`.
_PART_SLOTS = {
    "attn_num_p": "attn.params",
    "attn_qkv": "attn.qkv",
    "attn_qkv_activ": "attn.qkv",
    "attn_score": "attn.score",
    "attn_score_activ": "attn.score",
    "attn_proj": "attn.proj",
    "attn_proj_activ": "attn.proj",
    "ffn_num_p": "ffn.params",
    "ffn_routed_num_p": "ffn.routed_params",
    "ffn_shared_num_p": "ffn.shared_params",
    "ffn_activation": "ffn.activations",
    "ffn_activ": "ffn.activations",
    "ffn_moe_activ": "ffn.moe_activations",
    "norm_num_p": "norm.params",
    "norm_activation": "norm.activations",
    "norm_activ": "norm.activations",
}

_FLOPS = {
    name: f"flops.{name}"
    for name in ("router", "expert_balanced", "expert_imbalanced", "shared_expert")
}
#: A leading dot stands for the node's block. Only a body layer has the other slots.
_NODE_SLOTS = {
    "num_p": ".params",
    "stat": {"p": ".weights", "os": ".optimizer", "grad": ".grads"},
    "dyn": {
        "activation": ".activations",
        "comm": {
            **{axis: f".comm.{axis}" for axis in ("dp", "tp", "cp", "ep")},
            **{name: f"layer.comm.{name}" for name in ("ep_balanced", "ep_imbalanced")},
        },
        "compute": _FLOPS,
    },
    "compute": _FLOPS,
}
_BLOCKS = {LayerType.EMBEDDING_LAYER: "embedding", LayerType.OUTPUT_LAYER: "output"}


class Context(Source, Protocol):
    """What a `ctx` stands on. Where a slot's `node` is None, it is of any body layer."""

    @property
    def node(self) -> LayerType | None: ...
    def value_of(self, slot: str, node: LayerType, /) -> float: ...
    def formula(self, slot: str, node: LayerType | None, /) -> Any: ...
    def bind(self, slot: str, node: LayerType | None, formula: Any, /) -> None: ...


class SlotFunction:
    """A slot as a function of `(ccfg, ctx)`. `text` binds the formula that it has now."""

    def __init__(
        self, context: Context, slot: str, node: LayerType | None, text: str | None = None
    ) -> None:
        self._context = context
        self._node = node
        self.__name__ = slot
        self.text = text

    def __call__(self, ccfg: object = None, ctx: object = None) -> float:
        context = ctx._source if isinstance(ctx, Ctx) else self._context
        node = self._node or (context.node if is_body(context.node) else None)
        value = context.value_of(self.__name__, node or LayerType.NOT_REC_LAYER)
        return int(value) if float(value).is_integer() else value

    def __repr__(self) -> str:
        return f"<the formula of {self.__name__}>"


class _NodeSlots:
    """One node's slots, or a group of them, by MemEst's names."""

    def __init__(self, context: Context, node: LayerType, slots: Mapping[str, Any]) -> None:
        self._context = context
        self._node = node
        self._slots = slots

    def get(self, name: str, /) -> Any:
        slot = self._slot(name)
        if isinstance(slot, Mapping):
            return Attributes(_NodeSlots(self._context, self._node, slot))
        return slot and self._context.formula(slot, self._node)

    def set(self, name: str, formula: object, /) -> None:
        slot = self._slot(name)
        if not isinstance(slot, str):
            raise engine.InputError(f"{name} is no single slot of {self._node.name}")
        self._context.bind(slot, self._node, formula)

    def _slot(self, name: str) -> Any:
        if name not in self._slots:
            raise engine.InputError(f"unknown field {name!r}; give one of {', '.join(self._slots)}")
        slot = self._slots[name]
        if isinstance(slot, Mapping):
            return slot
        if slot.startswith("."):
            return _BLOCKS.get(self._node, "layer") + slot
        return slot if is_body(self._node) else None


class Ctx(Attributes):
    """The layer being priced: `micro_factor`, `current_node`, `current_stage_id` and the rest.

    It also holds the formulas: `attn_num_p` and its like, `node_eval` by LayerType, and `eval`,
    which is the current node's entry there.
    """

    _source: Context

    def __getattr__(self, name: str) -> Any:
        if name == "current_node":
            return self._source.node
        if name == "node_eval":
            return {
                node: Attributes(_NodeSlots(self._source, node, _NODE_SLOTS)) for node in LayerType
            }
        if name == "eval":
            return self.node_eval.get(self._source.node)
        if name in _PART_SLOTS:
            return self._source.formula(_PART_SLOTS[name], None)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in _PART_SLOTS:
            self._source.bind(_PART_SLOTS[name], None, value)
        else:
            super().__setattr__(name, value)


class FormulaCall(CallFields):
    """One call of a formula. It remembers what the formula read."""

    def __init__(self, view: engine.View) -> None:
        super().__init__(view)
        layer_type = view.layer_type()
        self.node = None if layer_type is None else LayerType(layer_type)
        self.reads: dict[str, object] = {}
        self._gave_one_batch = False

    @property
    def mixes_batches(self) -> bool:
        """Whether it got one micro-batch's bytes from a slot, and only then turned to them all."""
        return self._gave_one_batch and "micro_factor" in self.reads

    def get(self, name: str, /) -> Any:
        self.reads[name] = super().get(name)
        return self.reads[name]

    def value_of(self, slot: str, node: LayerType, /) -> float:
        """Activations come in the formula's own terms: of one micro-batch, or of all in flight."""
        each, of_all = self._view.value_of(slot, node.value)
        if not slot.endswith(("activations", "attn.qkv", "attn.score", "attn.proj")):
            return each
        if of_all or "micro_factor" in self.reads:
            return float(each * self.get("micro_factor") + of_all)
        self._gave_one_batch = True
        return each

    def formula(self, slot: str, node: LayerType | None, /) -> SlotFunction:
        return SlotFunction(self, slot, node)

    def bind(self, slot: str, node: LayerType | None, formula: Any, /) -> None:
        raise engine.InputError(f"a formula may not bind {slot}; do that on the evaluator")
