# The command-line flags of Megatron-LM, MindSpeed-LLM and Pai-Megatron-Patch, without their
# leading dashes. Look-up order: priced, refused, unmodelled, irrelevant. Outside `priced`, no-X and
# disable-X are one flag.
#
# A name may start or end with `*`. Keep that for families that can never matter to memory: a
# misspelt flag that does matter must stay unknown, so that it gets a warning.

# Flags that enter the estimate.
priced: >-
  overlap-grad-reduce
  use-megatron-fsdp use-custom-fsdp use-torch-fsdp2
  multi-head-latent-attention router-gating-in-fp32 shared-expert-gate fix-router
  num-layers hidden-size ffn-hidden-size num-attention-heads group-query-attention num-query-groups
  kv-channels vocab-size padded-vocab-size extra-vocab-size make-vocab-size-divisible-by
  max-position-embeddings position-embedding-type use-rotary-position-embeddings
  no-position-embedding untie-embeddings-and-output-weights normalization swiglu squared-relu
  quick-geglu disable-bias-linear add-qkv-bias qk-layernorm hidden-dropout attention-dropout
  multi-latent-attention q-lora-rank kv-lora-rank qk-head-dim qk-nope-head-dim qk-pos-emb-head-dim
  qk-rope-head-dim v-head-dim mtp-num-layers mtp-use-repeated-layer spec num-experts
  moe-router-topk moe-ffn-hidden-size moe-intermediate-size moe-shared-expert-intermediate-size
  moe-shared-expert-gate n-shared-experts moe-layer-freq first-k-dense-replace
  moe-token-dispatcher-type moe-expert-capacity-factor moe-pad-expert-input-to-capacity
  moe-grouped-gemm moe-permute-fusion moe-router-dtype moe-router-force-load-balancing
  moe-layer-recompute moe-tp-extend-ep seq-length encoder-seq-length micro-batch-size
  global-batch-size step-batch-size-schedule tensor-model-parallel-size
  pipeline-model-parallel-size context-parallel-size cp-comm-type context-parallel-algo
  expert-model-parallel-size expert-tensor-parallel-size sequence-parallel tp-comm-overlap
  use-distributed-optimizer num-distributed-optimizer-instances data-parallel-sharding-strategy
  num-layers-per-virtual-pipeline-stage num-virtual-stages-per-pipeline-rank
  microbatch-group-size-per-virtual-pipeline-stage pipeline-model-parallel-layout
  decoder-first-pipeline-num-layers decoder-last-pipeline-num-layers
  account-for-embedding-in-pipeline-split account-for-loss-in-pipeline-split num-layer-list
  noop-layers schedules-method overlap-moe-expert-parallel-comm defer-embedding-wgrad-compute
  wgrad-deferral-limit recompute-granularity recompute-method recompute-num-layers
  recompute-activations recompute-modules checkpoint-activations distribute-saved-activations bf16
  fp16 grad-reduce-in-bf16 accumulate-allreduce-grads-in-fp32 fp32-residual-connection
  use-precision-aware-optimizer main-grads-dtype main-params-dtype exp-avg-dtype exp-avg-sq-dtype
  optimizer optimizer-cpu-offload optimizer-offload-fraction swap-optimizer reuse-fp32-param
  transformer-impl attention-backend use-flash-attn attention-softmax-in-fp32
  apply-query-key-layer-scaling no-masked-softmax-fusion no-bias-swiglu-fusion no-bias-gelu-fusion
  use-fused-weighted-squared-relu no-gradient-accumulation-fusion cross-entropy-loss-fusion
  cross-entropy-fusion-impl no-create-attention-mask-in-dataloader deterministic-mode fp8-format
  fp8-recipe fp8-param-gather fine-grained-activation-offloading offload-modules
  dataloader-inter-document-masking megatron-fsdp-main-grads-dtype megatron-fsdp-main-params-dtype
  hybrid-layer-pattern hybrid-override-pattern is-hybrid-model hybrid-attention-ratio
  hybrid-mlp-ratio mtp-hybrid-override-pattern mamba-state-dim mamba-head-dim mamba-num-groups
  mamba-num-heads mamba-d-state mamba-headdim mamba-ngroups mamba-d-ssm mamba-expand mamba-d-conv
  mamba-chunk-size disable-mamba-mem-eff-path experimental-attention-variant linear-attention-type
  linear-attention-freq full-attention-interval linear-conv-kernel-dim linear-key-head-dim
  linear-value-head-dim linear-num-key-heads linear-num-value-heads use-triton-gdn
  dsa-indexer-n-heads dsa-indexer-head-dim dsa-indexer-topk dsa-indexer-topk-freq
  dsa-indexer-skip-topk-offset dsa-indexer-loss-coeff dsa-kernel-backend enable-dsa-indexer
  index-n-heads index-head-dim index-topk index-topk-freq index-topk-pattern index-skip-topk-offset
  indexer-loss-coeff use-sparse-flash-attn attention-output-gate head-wise-attn-gate moe-latent-size
  use-fused-lightning-indexer use-fused-lightning-indexer-loss first-last-layers-bf16
  moe-flex-dispatcher-backend
  num-layers-at-start-in-bf16 num-layers-at-end-in-bf16 fp4-format fp4-param-gather
  fsdp-double-buffer megatron-fsdp-max-pool-double-buffer use-nccl-ub megatron-fsdp-grad-comm-dtype
  outer-dp-sharding-strategy enable-full-sharding-in-hsdp suggested-communication-unit-size
  cuda-graph-impl enable-cuda-graph external-cuda-graph cuda-graph-modules cuda-graph-scope
  cpu-offloading-num-layers offload-optimizer-states chunked-optimizer-state-offload
  optimizer-state-offload-fraction delay-wgrad-compute overlap-dispatch-backward-with-experts-wgrad
  moe-flex-dispatcher-num-sms moe-deepep-num-sms reuse-grad-buf-for-mxfp8-param-ag

# The priced flags that take no value, and those that take several.
switches: >-
  no-* use-* disable-* account-for-* group-query-attention untie-embeddings-and-output-weights
  overlap-grad-reduce swiglu squared-relu quick-geglu add-qkv-bias qk-layernorm multi-latent-attention
  mtp-use-repeated-layer moe-shared-expert-gate moe-pad-expert-input-to-capacity moe-grouped-gemm
  moe-permute-fusion moe-router-force-load-balancing moe-layer-recompute moe-tp-extend-ep
  sequence-parallel tp-comm-overlap overlap-moe-expert-parallel-comm defer-embedding-wgrad-compute
  recompute-activations checkpoint-activations distribute-saved-activations bf16 fp16
  grad-reduce-in-bf16 accumulate-allreduce-grads-in-fp32 fp32-residual-connection
  optimizer-cpu-offload swap-optimizer reuse-fp32-param attention-softmax-in-fp32
  apply-query-key-layer-scaling cross-entropy-loss-fusion multi-head-latent-attention
  router-gating-in-fp32 shared-expert-gate fix-router deterministic-mode fp8-param-gather
  fine-grained-activation-offloading dataloader-inter-document-masking is-hybrid-model
  attention-output-gate head-wise-attn-gate fsdp-double-buffer megatron-fsdp-max-pool-double-buffer
  enable-full-sharding-in-hsdp fp4-param-gather delay-wgrad-compute
  overlap-dispatch-backward-with-experts-wgrad offload-optimizer-states
  chunked-optimizer-state-offload enable-cuda-graph external-cuda-graph enable-dsa-indexer
  first-last-layers-bf16 reuse-grad-buf-for-mxfp8-param-ag
lists: >-
  cuda-graph-modules cuda-graph-scope recompute-modules offload-modules cp-comm-type spec

# No effect, or under about 0.1%, on live device tensors in a steady-state training step.
irrelevant:
  paths: >-
    *-path *-dir *-file
  logging: >-
    log-* no-log-* wandb-* tensorboard-* timing-log-* one-logger-* no-one-logger app-tag-*
    logging-level no-barrier-with-level-1-timing throughput-window-size runtime-time-unit
    moe-per-layer-logging use-wandb verbosity transformer-timers profile profile-*
    pytorch-profiler-* use-pytorch-profiler nvtx-ranges record-shapes record-memory-history
    run-workload-inspector-server straggler-* disable-straggler-on-startup
    dump-param-to-param-group-map
    otel-* *flight-recorder-* moe-routing-trace-* gpu-sniff-test-interval
  run: >-
    train-iters train-samples train-sync-interval epochs iterations-to-skip exit-* eval-*
    full-validation multiple-validation-sets test-mode rampup-batch-size
    decrease-batch-size-if-needed manual-gc manual-gc-interval no-manual-gc-eval
    empty-unused-memory-level enable-experimental use-mcore-models disable-jit-fuser onnx-safe
    train-mode
    start-eval-at-iter validation-set-names fake-process-group help modelopt-enabled
  faults: >-
    rerun-mode error-injection-* result-rejected-tracker-filename check-for-*
    no-check-for-nan-in-loss-and-grad check-weight-hash-across-dp-replicas-interval inprocess-*
    enable-ft-package calc-ft-timeouts ft-num-warmup-iters adlr-autoresume adlr-autoresume-interval
    fault-injector-*
  checkpoints: >-
    save save-* no-save-* load no-load-* load-main-params-from-ckpt ckpt-* no-ckpt-* dist-ckpt-*
    non-persistent-* persistent-save-interval most-recent-k async-save async-strategy finetune
    pretrained-checkpoint auto-detect-ckpt-format use-dist-ckpt use-persistent-ckpt-worker
    distrib-optim-fully-reshardable-mem-efficient no-strict-fsdp-dtensor-load
    no-use-tokenizer-model-from-checkpoint-args replication replication-* moe-use-upcycling
    moe-upcycling-granularity
    async-ckpt-* verify-integrity override-ckpt-iteration export-legacy-megatron
    export-te-mcore-model enable-hf2mg-convert enable-mg2hf-convert model-type-hf
  data: >-
    split mock-data dataset dataloader-* num-workers num-dataset-builder-threads no-mmap-bin-files
    no-data-sharding mid-level-dataset-surplus phase-transition-iterations
    allow-ambiguous-pad-tokens reset-position-ids reset-attention-mask eod-mask-loss fim-* sft
    sft-tokenizer-prompt-format disable-msc enable-msc train-data valid-data keep-last
    max-padding-length is-instruction-dataset prompt-type enable-thinking variable-seq-lengths
    no-pad-to-seq-lengths pad-to-multiple-of neat-pack no-shared-storage no-shuffle no-cut-token
    finetune-hf-dataset finetune-data-split finetune-data-files handler-name
  tokenizer: >-
    tokenizer-type
    tokenizer-model tokenizer-metadata tokenizer-special-tokens tokenizer-hf-*
    tokenizer-sentencepiece-legacy tokenizer-not-use-fast tokenizer-padding-side tokenizer-kwargs
    tiktoken-* legacy-tokenizer trust-remote-code patch-tokenizer-type
    null-tokenizer-* no-tokenizer-sentencepiece-ignore-extra-whitespaces chat-template use-gigatoken
    no-pad-vocab-size
  optimization: >-
    lr lr-* min-lr decoupled-lr decoupled-min-lr adam-* sgd-momentum clip-grad weight-decay
    weight-decay-incr-style start-weight-decay end-weight-decay no-weight-decay-cond-type
    apply-wd-to-qk-layernorm override-opt_param-scheduler override-opt-param-scheduler
    use-checkpoint-opt_param-scheduler use-checkpoint-opt-param-scheduler loss-scale
    loss-scale-window initial-loss-scale min-loss-scale hysteresis calculate-per-token-loss
    mtp-loss-scaling-factor muon-momentum muon-use-nesterov muon-nesterov muon-no-split-qkv
    muon-scale-mode muon-fp32-matmul-prec muon-num-ns-steps muon-tp-mode muon-extra-scale-factor
    muon-coefficient-type qk-clip qk-clip-alpha qk-clip-threshold
    use-torch-optimizer-for-cpu-offload overlap-cpu-optimizer-d2h-h2d no-pin-cpu-grads
    no-pin-cpu-params
    warmup muon-use-syrk lion-beta1 lion-beta2
  initialization: >-
    seed init-method-* embedding-init-method-std data-parallel-random-init no-initialization
    use-cpu-initialization init-model-with-meta-device lazy-mpu-init te-rng-tracker use-mup mup-*
  positions: >-
    rotary-* rope-* yarn-* use-rope-scaling no-rope-freq no-rope-fusion mrope-section mscale
    mscale-all-dim beta-fast beta-slow low-freq-factor high-freq-factor
    original-max-position-embeddings long-factor short-factor use-glm-rope
    use-llama2-rotary-position-embeddings use-mistral-rotary-position-embeddings
    no-yarn-correction-range-round-to-int relative-attention-num-buckets
    relative-attention-max-distance partial-rotary-factor apply-rope-no-in-complex
  numerics: >-
    norm-epsilon layernorm-epsilon apply-layernorm-1p add-rmsnorm-offset
    apply-residual-connection-post-layernorm softmax-type softmax-scale window-size
    window-attn-skip-freq sliding-window interleave-sliding-window glu-linear-offset
    activation-func-clamp-value disable-bf16-reduced-precision-matmul query-pre-attn-scalar
    input-embeds-norm embedding-multiplier-scale scale-emb scale-depth dim-model-base
    add-dense-bias skip-bias-add disable-bias-linear-fc disable-bias-attn-fc
    rmsnorm-weight-in-fp32 init-norm-weight-in-fp32 no-enable-linear-qkv
  kernels: >-
    no-bias-dropout-fusion no-persist-layer-norm use-te-activation-func fused-single-qkv-rope
    fused-residual-rmsnorm use-fused-rmsnorm use-fused-swiglu use-fused-rotary-pos-emb
    use-fused-ring-attention-update use-fusion-attn-v2 shape-order sparse-mode pre-tockens
    next-tockens attention-mask-type cp-attention-mask-type mla-mm-split
    gemm-gradient-accumulation-fusion jit-compile
    flash-attention-version
  fp8: >-
    fp8-margin fp8-interval fp8-amax-history-len fp8-amax-compute-algo fp8-quantizer-factory
    tp-only-amax-red moe-router-padding-for-fp8 moe-router-padding-for-quantization
  routing: >-
    moe-router-load-balancing-type moe-router-score-function moe-router-pre-softmax
    moe-router-num-groups moe-router-group-topk moe-router-topk-limited-devices
    moe-router-topk-scaling-factor moe-router-enable-expert-bias moe-router-bias-update-rate
    moe-router-fusion moe-aux-loss-coeff moe-z-loss-coeff moe-token-drop-policy
    moe-apply-probs-on-input moe-shared-expert-overlap moe-enable-deepep
    topk-softmax-in-fp32 moe-hybridep-num-sms
    moe-permute-fusion-into-hybridep moe-single-grouped-weight moe-single-grouped-bias
    moe-permutation-async-comm moe-device-level-aux-loss-coeff moe-comm-aux-loss-coeff n-group
    topk-group routed-scaling-factor norm-topk-prob seq-aux
    moe-router-quantile-balancing-ema moe-hybridep-num-blocks-permute
    moe-hybridep-num-blocks-unpermute moe-hybridep-num-sms-preprocessing
    export-moe-apply-probs-on-input
  communication: >-
    distributed-backend distributed-timeout-* local-rank overlap-param-gather
    overlap-param-gather-with-optimizer-step no-align-grad-reduce no-align-param-gather
    delay-param-gather no-delay-grad-reduce ddp-bucket-size ddp-num-buckets
    ddp-average-in-collective ddp-pad-buckets-for-high-nccl-busbw no-gradient-reduce-div-fusion
    no-overlap-p2p-communication overlap-p2p-communication-warmup-flush use-ring-exchange-p2p
    no-scatter-gather-tensors-in-pipeline pipeline-model-parallel-comm-backend
    no-async-tensor-model-parallel-allreduce tp-comm-overlap-cfg tp-comm-overlap-rs-dgrad
    tp-comm-bootstrap-backend tp-comm-overlap-disable-qkv tp-comm-overlap-disable-fc1
    disable-tp-comm-overlap-ag disable-tp-comm-overlap-rs disable-tp-comm-bulk-dgrad
    disable-tp-comm-bulk-wgrad disable-tp-comm-split-ag disable-tp-comm-split-rs
    disable-symmetric-registration use-sharp sharp-enabled-group use-tp-pp-dp-mapping
    high-priority-stream-groups high-priority-a2a-comm-stream disable-gloo-process-groups
    disable-gloo-group use-cp-send-recv-overlap use-mc2 use-ascend-mc2 use-ascend-coc
    create-all-gather-group
  inference: >-
    inference-* max-tokens-to-oom flash-decode top-p top-k temperature max-new-tokens
    no-inference-* mamba-inference-* moe-pad-experts-for-cuda-graph-inference
    nccl-all-reduce-for-prefill mlp-chunks-for-prefill cache-mla-latents use-legacy-static-engine
    decode-only-cuda-graphs enable-chunked-prefill num-speculative-tokens
    use-same-sampling-seed-across-dp-ranks symmetric-ar-type export-kv-cache-quant
  # Only models that are refused read these.
  other_models: >-
    sample-rate query-in-block-prob use-one-sent-docs retriever-* indexer-batch-size
    indexer-log-interval output-bert-embeddings bert-embedder-type classes-fraction
    data-per-class-fraction head-lr-mult mask-type mask-factor iter-per-epoch dino-*
  # These only adjust a feature whose own flag is priced or reported.
  tuning: >-
    fsdp-manual-registration torch-fsdp2-no-reshard-after-forward cuda-graph-warmup-steps
    gdn-pre-gated-delta-rule-fusion gdn-conv-pad-alignment dsa-indexer-use-sparse-loss
    dsa-indexer-rope-interleaved no-dsa-indexer-rotate-activation no-dsa-indexer-scoring-relu
    dsa-indexer-k-norm-* enable-mla-absorb index-share-for-mtp-iteration no-use-sparse-c8-indexer
    loss-compute-mode
    csa-window-size csa-compress-rotary-base csa-dense-mode fp4-recipe fp4-quantizer-factory
    max-seqlen-per-dp-cp-rank
    export-default-te-spec export-model-type enable-router binary-mask soft-mask slice budget-list
    budget-probs budget-type emb-int-list mamba-int-list mlp-int-list moe-expert-int-list
    hard-sample-th linear-scaler-start linear-scaler-end loss-alpha original-model-sample-prob
    router-beta router-gbs router-inter-dim router-std tau-init tau-decay lora-r lora-alpha
    lora-fusion lora-load lora-modules-to-save swap-modules swap-optimizer-times
    recompute-activation-function-num-layers recompute-norm-num-layers moe-zero-memory-num-layers
    tp-x tp-y dpo-beta dpo-loss-type is-pairwise-dataset optimizer-offload-auto-threshold
    optimizer-offload-chunk-size
    rl-* no-rl-* grpo-* langrl-env-config refit-method mhc-* gdp-* moe-paged-stash-* logits-save-*
    logits-load-* gtp-* mtp-standalone mamba-training-ssm-states-dtype
    cpu-offloading-retain-pinned-cpu-buffers kitchen-attention-backend batch-invariant-backend
    moe-shared-expert-glu-interleave-size moe-mlp-glu-interleave-size
    megatron-fsdp-enable-fine-grained-param-gather cpu-offloading
    export-kd-teacher-model-config export-kd-teacher-ckpt-format

# Names -> what is left out, or how it is priced instead. Reported when given with no value, or
# with one other than 0, none or false. Where pricing it could only lower or only raise the figure,
# the phrase ends by saying which.
unmodelled:
  # Megatron-LM: sharding and graphs
  no-use-layer-wise-param-layout: >-
    whole tensors dealt to ranks; optimizer state is priced as evenly sharded (adds memory)
  optimizer-cuda-graph: the memory pool of the optimizer's CUDA graph (adds memory)
  tensor-parallel-num-weight-shards expert-tensor-parallel-num-weight-shards: >-
    weights sharded beyond tp, over ranks that are priced as data-parallel
  megatron-fsdp-version: this version's buffers; those of version 1 are priced
  fsdp-db-use-persist-buf-on-alloc-fail: >-
    the lasting buffers of whatever does not fit the double buffers (adds memory)
  keep-fp8-transpose-cache: the whole FP8 transposes that stay under Megatron-FSDP (adds memory)
  inprocess-active-world-size: spare ranks; pass the active ones as --devices
  ddp-param-name-patterns-for-fp32-local-accumulation: >-
    the fp32 gradients of these weights (adds memory)
  ddp-reduce-scatter-with-fp32-accumulation: >-
    the staging buffers of this gradient reduction (adds memory)
  hierarchical-context-parallel-sizes ulysses-degree-in-cp cp-window-size: >-
    the buffers of two-level context parallelism
  hybrid-context-parallel dynamic-context-parallel: >-
    context groups that vary by sample; every sequence is priced at full length
  # Megatron-LM: layers
  csa-compress-ratios kv-compress compress-ratios: attention over compressed keys
  qk-l2-norm export-qk-l2-norm: the tensors kept by the L2 norm of queries and keys (adds memory)
  enable-hyper-connections enable-mhc-connections: the extra residual streams (adds memory)
  heterogeneous-layers-config-path heterogeneous-layers-config-encoded-json: >-
    layers of differing sizes; all are priced alike
  moe-n-hash-layers: the token-to-expert tables of hash routing (adds memory)
  moe-input-jitter-eps: the noise kept for the router's input (adds memory)
  moe-enable-routing-replay: the recorded choices of the routers (adds memory)
  moe-expert-rank-capacity-factor: the fixed budget of rows on each expert rank
  moe-use-grouped-tensor moe-hybridep-pad-uneven-dispatch-inputs: the padding of the experts' rows
  moe-ncclep-zero-copy: the lasting buffers of this exchange (adds memory)
  moe-dispatch-fwd-dtype moe-combine-bwd-dtype: rows exchanged in fp8; they are priced in 16 bits
  muon-scalar-optimizer: Lion's single moment; Adam's two are priced (saves memory)
  mtp-hsm: the hidden states that are mixed between MTP depths (adds memory)
  mtp-detach-heads: the detached MTP layers; they are priced as attached
  mlp-chunks-for-training: the MLP run in pieces; it is priced whole
  mla-down-proj-fusion: what the fused down projections keep; they are priced unfused
  use-kitchen-attention export-force-local-attention batch-invariant-mode: >-
    these kernels; the usual ones are priced
  enable-gpt-oss export-offline-model: this change of the model; the given flags are priced
  moe-router-force-biased: the forced skew in expert load (adds memory)
  moe-use-legacy-grouped-gemm use-mok-megakernel: this expert kernel; the default one is priced
  use-transformer-engine-op-fuser dense-grouped-gemm use-grouped-gemm-for-dense-mlp: >-
    what fused operations keep; they are priced unfused
  use-grouped-gemm-for-shared-expert: the grouped kernel's buffers for the shared expert
  openai-gelu: the intermediates of this GELU; it is priced as a fused one (adds memory)
  memory-efficient-layer-norm: norm inputs are priced as kept (saves memory)
  use-legacy-models: the legacy layers; Megatron-Core's are priced
  no-clone-scatter-output-in-embedding: the unsplit embedding output that stays alive (adds memory)
  vocab-extra-ids: the added tokens; include them in --vocab-size (adds memory)
  flextron: Flextron's routers and masks; the full model is priced without them (adds memory)
  export-kd-teacher-load export-kd-cfg: the teacher model (adds memory)
  logits-load-dir: distillation's further fp32 copy of the logits (adds memory)
  logits-save-dir: the copies of the logits from which the best are saved (adds memory)
  perform-rl-step: rollouts, their KV cache and the reference model (adds memory)
  eval-micro-batch-size: evaluation, which counts towards the peak too (adds memory)
  freeze-all-layers freeze-base-for-mtp qad-train-target: >-
    frozen weights; full training is priced (saves memory)
  skip-train: an evaluation-only run; a training step is priced (saves memory)
  # Megatron-LM: precision, offload and scheduling
  no-fp8-wgrad: the 16-bit inputs kept for weight gradients (adds memory)
  fp8-dot-product-attention fp8-multi-head-attention fp8-output-proj: >-
    fp8 in attention or the output layer; they are priced in 16 bits
  activation-func-fp8-input-store: the activation's input is priced in 16 bits (saves memory)
  kitchen-config-file kitchen-recipe-number te-precision-config-file export-quant-cfg: >-
    this quantization recipe
  export-real-quant-cfg: quantized weights; they are priced unquantized
  output-logit-dtype: logits in this type; they are priced in the compute type
  fp16-lm-cross-entropy: a 16-bit loss; it is priced in fp32 (saves memory)
  activation-offload-fraction min-offloaded-tensor-size delta-offload-bytes-across-pp-ranks: >-
    the tensors that this holds back from offloading (adds memory)
  fine-grained-offloading-max-inflight-offloads delay-offload-until-cuda-graph: >-
    the tensors that wait to be offloaded (adds memory)
  optimizer-state-offload-chunk-size-mb: >-
    moments that come back in pieces; all are priced on the device in the update (saves memory)
  moe-paged-stash: the paged buffers for expert activations
  ep-overlap-early-attn-memory-release: attention activations that are freed early (saves memory)
  standalone-embedding-stage: a stage with only the embedding; layers are spread over all stages
  moe-extended-tp: this expert split; pass --expert-tensor-parallel-size
  model-parallel-size: this retired name; pass --tensor-model-parallel-size
  batch-size: this retired name; pass --micro-batch-size
  # Settings held somewhere else
  model-provider: the encoders and the model that this builds; only the given flags are priced
  use-checkpoint-args use-mp-args-from-checkpoint-args: >-
    settings stored in the checkpoint; only the given flags are priced
  yaml-cfg: settings in that file; only the given flags are priced
  # MindSpeed
  swap-attention smart-swap mla-swap-core-attn-out: >-
    activations swapped to the host; they are priced on the device (saves memory)
  recompute-activation-function recompute-norm mla-zero-memory moe-zero-memory: >-
    this recomputation; the tensors are priced as kept (saves memory)
  recompute-mtp-norm recompute-mtp-layer moe-adaptive-recompute-activation: >-
    this recomputation; the tensors are priced as kept (saves memory)
  recompute-in-bubble recompute-in-advance enable-recompute-layers-per-pp-rank: >-
    this placement of recomputation; Megatron's is priced
  adaptive-recompute-device-swap adaptive-memory-optimization: >-
    recomputation and swapping chosen at run time (saves memory)
  memory-fragmentation: MindSpeed's own allocator
  mtp-mem-efficient-logits loss-chunk-size: logits are priced in full (saves memory)
  compress-activation compress-dense compress-optimizer virtual-optimizer quant-states: >-
    compressed or paged tensors; they are priced in full on the device (saves memory)
  enable-zero3 layerzero: this weight sharding; weights are priced unsharded
  moe-fb-overlap moe-alltoall-overlap-comm moe-allgather-overlap-comm: >-
    what this overlap of expert communication keeps or frees
  moe-unperm2-mem-optim moe-unperm2-mem-optim-swap use-fused-moe-token-permute-and-unpermute: >-
    this leaner permutation of the experts' rows (saves memory)
  mla-fa-without-pad mla-fa-divide-qk mla-up-proj-tp-overlap: >-
    this variant of latent attention; Megatron's is priced
  tp-2d use-nanopipe optimize-send-recv-comm use-multiparameter-pipeline-model-parallel: >-
    this parallel layout; Megatron's is priced
  geglu glu-activation: this gated MLP; --swiglu has the same sizes
  post-norm embed-layernorm use-normhead: the extra norms and what they keep (adds memory)
  attn-logit-softcapping output-logit-softcapping z-loss-weight: >-
    the extra copies of scores or logits (adds memory)
  square-alibi-mask use-alibi-mask: the ALiBi bias tensor (adds memory)
  lora-target-modules qlora: adapters on frozen weights; full training is priced (saves memory)
  stage: any second model or paired batch of this tuning stage; pretraining is priced
  # Pai-Megatron-Patch
  enable-shared-expert shared-moe-ffn-hidden-size num-shared-experts: >-
    shared experts under this name; pass --moe-shared-expert-intermediate-size (adds memory)
  moe moe-topk moe-expert-parallel-size expert-interval expert-tensor-parallelism use-tutel: >-
    Pai's own expert layers; pass Megatron's MoE flags
  n-head-kv attention-head-type: >-
    key-value heads under this name; pass --group-query-attention and --num-query-groups
  use-multi-token-prediction num-mtp-predictor: >-
    MTP under this name; pass --mtp-num-layers (adds memory)
  intermediate-size: the MLP width under this name; pass --ffn-hidden-size
  optimizer-offload-policy: Pai's optimizer offload; pass --optimizer-cpu-offload (saves memory)
  disable-parallel-output: logits gathered from all tensor-parallel ranks (adds memory)

# The value at which an unmodelled flag changes nothing, where that is not 0, none or false.
idle_values:
  activation-offload-fraction: 1
  mlp-chunks-for-training: 1
  megatron-fsdp-version: 1
  muon-scalar-optimizer: adam
  tensor-parallel-num-weight-shards: 1
  expert-tensor-parallel-num-weight-shards: 1
  moe-dispatch-fwd-dtype: bf16
  moe-combine-bwd-dtype: bf16

# Names -> why no estimate is given.
refused:
  bert-no-binary-head bert-load mask-prob short-seq-prob: BERT models are not supported
  ict-head-size ict-load biencoder-projection-dim biencoder-shared-query-context-model: >-
    BERT retrievers are not supported
  decoder-seq-length: multimodal models, and encoder-decoder models such as T5, are not supported
  encoder-num-layers decoder-num-layers pipeline-model-parallel-split-rank: >-
    encoder-decoder models such as T5 are not supported
  encoder-tensor-model-parallel-size encoder-pipeline-model-parallel-size: >-
    encoder-decoder models such as T5 are not supported
  retro-project-dir retro-workdir retro-add-retriever retro-encoder-layers retro-num-neighbors: >-
    Retro models are not supported
  vision-pretraining vision-pretraining-type vision-backbone-type swin-backbone-type: >-
    vision and multimodal models are not supported
  img-h img-w patch-dim num-classes num-channels image-size patch-size spatial-merge-size: >-
    vision and multimodal models are not supported
  vision-model-type vision-tower mm-projector-type freeze-ViT freeze-LM freeze-llm mm-model: >-
    vision and multimodal models are not supported

# Programs that take these flags, and do not train a decoder.
programs:
  refused:
    "*pretrain_bert.py *pretrain_t5.py *pretrain_retro.py *pretrain_vision.py *pretrain_vlm.py": >-
      trains a kind of model that memest cannot price; it prices GPT-style decoders
  unmodelled:
    "*text_generation* generate_samples* inference.py evaluation.py": >-
      this program trains nothing, but a training step is priced

# What shows that a launch is MindSpeed's.
mindspeed:
  flags: >-
    use-fused-rmsnorm use-fused-swiglu use-fused-rotary-pos-emb use-fused-ring-attention-update
    use-fusion-attn-v2 use-mc2 use-ascend-mc2 use-ascend-coc context-parallel-algo shape-order
    reuse-fp32-param swap-attention swap-optimizer num-layer-list noop-layers moe-tp-extend-ep
    no-shared-storage tokenizer-name-or-path tokenizer-type=PretrainedFromHF
  variables: ASCEND_* HCCL_* PYTORCH_NPU_*

# What a flag demands of every strategy. A rule applies with any flag of `if` and none of `unless`,
# where name=word asks for that value. `needs` is an expression over the job's fields,
# recomputes_fully, recomputes_selectively, recomputes_attention, and flags with underscores. A flag
# stands for the product of its numbers, and a rule that names one without a number is left out.
demands:
  - if: overlap-p2p-communication-warmup-flush
    needs: vpp > 1
    refusal: --overlap-p2p-communication-warmup-flush needs interleaving
  - if: overlap-param-gather-with-optimizer-step
    needs: vpp > 1
    refusal: --overlap-param-gather-with-optimizer-step needs interleaving
  - if: no-overlap-p2p-communication
    needs: (vpp - 1) * max(0, 3 - pp) == 0
    refusal: with --no-overlap-p2p-communication, interleaving needs more than two stages
  - if: hierarchical-context-parallel-sizes
    needs: cp == hierarchical_context_parallel_sizes
    refusal: cp is not the product of --hierarchical-context-parallel-sizes
  - if: hybrid-context-parallel
    needs: pp == 1
    refusal: --hybrid-context-parallel takes no pipeline
  - if: cuda-graph-impl enable-cuda-graph external-cuda-graph
    unless: cuda-graph-modules cuda-graph-scope
    needs: &no_dropout_rerun recomputes_attention * attention_dropout == 0
    refusal: &dropout_refusal attention with dropout cannot be recomputed inside a CUDA graph
  - if: cuda-graph-modules=attn cuda-graph-scope=attn cuda-graph-scope=full_iteration
    needs: *no_dropout_rerun
    refusal: *dropout_refusal
  - if: enable-mhc-connections
    needs: recomputes_fully == 0
    refusal: --enable-mhc-connections takes no full recompute
  - if: delay-wgrad-compute
    needs: overlap_ep
    refusal: --delay-wgrad-compute needs --overlap-moe-expert-parallel-comm
  - if: overlap-dispatch-backward-with-experts-wgrad
    needs: overlap_ep == 0
    refusal: --overlap-dispatch-backward-with-experts-wgrad takes no --overlap-moe-expert-parallel-comm
  - if: ckpt-format=torch_dcp
    needs: tp * pp == 1
    refusal: --ckpt-format torch_dcp takes neither tp nor pp
  - if: eval-global-batch-size
    unless: eval-micro-batch-size
    needs: eval_global_batch_size % (micro_batch * dp) == 0
    refusal: micro_batch x dp does not divide --eval-global-batch-size
  - if: eval-global-batch-size
    needs: eval_global_batch_size % (eval_micro_batch_size * dp) == 0
    refusal: --eval-micro-batch-size x dp does not divide --eval-global-batch-size
  - if: eval-micro-batch-size
    unless: eval-global-batch-size
    needs: global_batch % (eval_micro_batch_size * dp) == 0
    refusal: --eval-micro-batch-size x dp does not divide the global batch
