"""The hook that users copy to start their own."""

from memest._context import Ctx
from memest._evaluator import EvaluatorV2
from memest._hooks import MemEvalHook, hook_runner
from memest._views import Ccfg


class Template(MemEvalHook):
    """A hook to copy. It binds every keyword to a formula that passes, and so changes nothing."""

    @staticmethod
    def f(ccfg: Ccfg, ctx: Ctx) -> float | None:
        return None

    @staticmethod
    def custom_ccfg(ccfg: Ccfg) -> None:
        """Would set fields, as in `ccfg.bytes_compute = 1`."""

    # Their names in release 0.1.
    formula = f
    customize = custom_ccfg

    @staticmethod
    @hook_runner("template")
    def run_hooks(e: EvaluatorV2) -> None:
        f = Template.f
        e.set_ccfg(Template.custom_ccfg)
        static = {"num_p": f, "stat": f, "stat_p": f, "stat_os": f, "stat_grad": f}
        buffers = {
            "dyn_comm": f,
            "dyn_dp_comm": f,
            "dyn_tp_comm": f,
            "dyn_cp_comm": f,
            "dyn_ep_comm": f,
        }
        node = {**static, "dyn": f, "dyn_activ": f, **buffers}
        flops = {"router": f, "expert_balanced": f, "expert_imbalanced": f, "shared_expert": f}
        e.set_head_eval_fun(**node)
        e.set_tail_eval_fun(**node)
        e.set_body_eval_fun(
            None, **node, dyn_ep_comm_balanced=f, dyn_ep_comm_imbalanced=f, compute=flops
        )
        e.set_attn_eval_fun(num_p=f, qkv=f, score=f, proj=f)
        e.set_ffn_eval_fun(num_p=f, activation=f, moe_activ=f)
        e.set_expert_param_eval_fun(routed_num_p=f, shared_num_p=f)
        e.set_norm_eval_fun(num_p=f, activation=f)
        e.set_pp_micro_factor_eval_fun(None, f)
