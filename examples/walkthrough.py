"""MemEst's walkthrough, on memest. Usage: walkthrough.py [TEST_CASES_FOLDER [PLOT.svg]]"""

import sys
from pathlib import Path

from memest import Ccfg, Ctx, EvaluatorV2, LayerType, Template, logger


def query_mixtral(e: EvaluatorV2, plot: str) -> None:
    peak = e.estimate_peak(verbose=True)
    logger.output("peak: %d MB", peak)
    logger.output("fits: %s", e.mem_fit(peak))

    logger.output(
        "stage 1: %d MB static, %d MB dynamic", e.static_mem_stage(1), e.dynamic_mem_stage(1)
    )
    logger.output(
        "one recomputed layer there: %s MB static, %s MB dynamic",
        e.static_mem_layer(LayerType.FULL_REC_LAYER, 1),
        e.dynamic_mem_layer(LayerType.FULL_REC_LAYER, 1),
    )

    logger.output("records of stage 1: %d", len(e.logs_mem_stage(1)))
    logger.output("stage 0's optimizer: %d MB", e.estimate_peak_insight()[0]["OptimizerStates"])
    logger.output(
        "groups for the balancer: %d", len(e.estimate_layer_memory()["layers_description"])
    )
    e.estimate_peak(spec_stage_id=0)
    e.estimate_peak(plot=plot)


def attention_parameters(ccfg: Ccfg, ctx: Ctx) -> float:
    return float(10 * ccfg.h * ccfg.h)


def customize(ccfg: Ccfg) -> None:
    ccfg.bytes_compute = 1
    ccfg.s = 1024
    ccfg.n_attMM = 5


def customize_deepseek(e: EvaluatorV2) -> None:
    e.set_attn_eval_fun(num_p=attention_parameters)
    e.set_passes(swap_os=True)
    e.set_ccfg(customize)
    e.set_strategy(dp=8, tp=8, m=128)
    logger.output("customized peak: %d MB", e.estimate_peak())
    e.print_ccfg()
    e.print_ctx()


def main(folder: str = "test_cases", plot: str = "memest.svg") -> None:
    deepseek = Path(folder, "deepseek3", "default.yaml")

    e = EvaluatorV2(Path(folder, "mixtral", "default.yaml"))
    query_mixtral(e, plot)
    e.update_config(deepseek)
    customize_deepseek(e)

    with_template = EvaluatorV2(deepseek, hook_cls=Template())
    logger.output("with the template from the start: %d MB", with_template.estimate_peak())
    e.load_hook_cls(Template())
    logger.output("with the template afterwards: %d MB", e.estimate_peak())


if __name__ == "__main__":
    main(*sys.argv[1:])
