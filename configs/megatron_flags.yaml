# The command-line flags of Megatron-LM, MindSpeed-LLM and Pai-Megatron-Patch, without their
# leading dashes. Look-up order: priced, refused, unmodelled, irrelevant.
#
# A name may start or end with `*`. Keep that for families that can never matter to memory: a
# misspelt flag that does matter must stay unknown, so that it gets a warning.

# Flags that enter the estimate.
priced: >-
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
  run: >-
    train-iters train-samples train-sync-interval epochs iterations-to-skip exit-* eval-*
    full-validation multiple-validation-sets test-mode rampup-batch-size
    decrease-batch-size-if-needed manual-gc manual-gc-interval no-manual-gc-eval
    empty-unused-memory-level enable-experimental use-mcore-models disable-jit-fuser onnx-safe
    train-mode
  faults: >-
    rerun-mode error-injection-* result-rejected-tracker-filename check-for-*
    no-check-for-nan-in-loss-and-grad check-weight-hash-across-dp-replicas-interval inprocess-*
    enable-ft-package calc-ft-timeouts ft-num-warmup-iters adlr-autoresume adlr-autoresume-interval
  checkpoints: >-
    save save-* no-save-* load no-load-* load-main-params-from-ckpt ckpt-* no-ckpt-* dist-ckpt-*
    non-persistent-* persistent-save-interval most-recent-k async-save async-strategy finetune
    pretrained-checkpoint auto-detect-ckpt-format use-dist-ckpt use-persistent-ckpt-worker
    distrib-optim-fully-reshardable-mem-efficient no-strict-fsdp-dtensor-load
    no-use-tokenizer-model-from-checkpoint-args replication replication-* moe-use-upcycling
    moe-upcycling-granularity
  data: >-
    split mock-data dataset dataloader-* num-workers num-dataset-builder-threads no-mmap-bin-files
    no-data-sharding mid-level-dataset-surplus phase-transition-iterations
    allow-ambiguous-pad-tokens reset-position-ids reset-attention-mask eod-mask-loss fim-* sft
    sft-tokenizer-prompt-format disable-msc enable-msc train-data valid-data keep-last
    max-padding-length is-instruction-dataset prompt-type enable-thinking variable-seq-lengths
    no-pad-to-seq-lengths pad-to-multiple-of neat-pack no-shared-storage no-shuffle no-cut-token
  tokenizer: >-
    tokenizer-type
    tokenizer-model tokenizer-metadata tokenizer-special-tokens tokenizer-hf-*
    tokenizer-sentencepiece-legacy tokenizer-not-use-fast tokenizer-padding-side tokenizer-kwargs
    tiktoken-* legacy-tokenizer trust-remote-code patch-tokenizer-type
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
  initialization: >-
    seed init-method-* embedding-init-method-std data-parallel-random-init no-initialization
    use-cpu-initialization init-model-with-meta-device lazy-mpu-init te-rng-tracker use-mup mup-*
  positions: >-
    rotary-* rope-* yarn-* use-rope-scaling no-rope-freq no-rope-fusion mrope-section mscale
    mscale-all-dim beta-fast beta-slow low-freq-factor high-freq-factor
    original-max-position-embeddings long-factor short-factor use-glm-rope
    use-llama2-rotary-position-embeddings use-mistral-rotary-position-embeddings
  numerics: >-
    norm-epsilon layernorm-epsilon apply-layernorm-1p add-rmsnorm-offset
    apply-residual-connection-post-layernorm softmax-type softmax-scale window-size
    window-attn-skip-freq sliding-window interleave-sliding-window glu-linear-offset
    activation-func-clamp-value disable-bf16-reduced-precision-matmul query-pre-attn-scalar
    input-embeds-norm embedding-multiplier-scale scale-emb scale-depth dim-model-base
    add-dense-bias skip-bias-add disable-bias-linear-fc disable-bias-attn-fc
  kernels: >-
    no-bias-dropout-fusion no-persist-layer-norm use-te-activation-func fused-single-qkv-rope
    fused-residual-rmsnorm use-fused-rmsnorm use-fused-swiglu use-fused-rotary-pos-emb
    use-fused-ring-attention-update use-fusion-attn-v2 shape-order sparse-mode pre-tockens
    next-tockens attention-mask-type cp-attention-mask-type mla-mm-split
    gemm-gradient-accumulation-fusion jit-compile
  fp8: >-
    fp8-margin fp8-interval fp8-amax-history-len fp8-amax-compute-algo fp8-quantizer-factory
    tp-only-amax-red moe-router-padding-for-fp8 moe-router-padding-for-quantization
  routing: >-
    moe-router-load-balancing-type moe-router-score-function moe-router-pre-softmax
    moe-router-num-groups moe-router-group-topk moe-router-topk-limited-devices
    moe-router-topk-scaling-factor moe-router-enable-expert-bias moe-router-bias-update-rate
    moe-router-fusion moe-aux-loss-coeff moe-z-loss-coeff moe-token-drop-policy
    moe-apply-probs-on-input moe-shared-expert-overlap moe-enable-deepep
    moe-flex-dispatcher-backend moe-deepep-num-sms moe-hybridep-num-sms
    moe-permute-fusion-into-hybridep moe-single-grouped-weight moe-single-grouped-bias
    moe-permutation-async-comm moe-device-level-aux-loss-coeff moe-comm-aux-loss-coeff n-group
    topk-group routed-scaling-factor norm-topk-prob seq-aux
  communication: >-
    distributed-backend distributed-timeout-* local-rank overlap-grad-reduce overlap-param-gather
    overlap-param-gather-with-optimizer-step no-align-grad-reduce no-align-param-gather
    delay-param-gather no-delay-grad-reduce ddp-bucket-size ddp-num-buckets
    ddp-average-in-collective ddp-pad-buckets-for-high-nccl-busbw no-gradient-reduce-div-fusion
    no-overlap-p2p-communication overlap-p2p-communication-warmup-flush use-ring-exchange-p2p
    no-scatter-gather-tensors-in-pipeline pipeline-model-parallel-comm-backend
    no-async-tensor-model-parallel-allreduce tp-comm-overlap-cfg tp-comm-overlap-rs-dgrad
    tp-comm-bootstrap-backend tp-comm-overlap-disable-qkv tp-comm-overlap-disable-fc1
    disable-tp-comm-overlap-ag disable-tp-comm-overlap-rs disable-tp-comm-bulk-dgrad
    disable-tp-comm-bulk-wgrad disable-tp-comm-split-ag disable-tp-comm-split-rs use-nccl-ub
    disable-symmetric-registration use-sharp sharp-enabled-group use-tp-pp-dp-mapping
    high-priority-stream-groups high-priority-a2a-comm-stream disable-gloo-process-groups
    disable-gloo-group use-cp-send-recv-overlap use-mc2 use-ascend-mc2 use-ascend-coc
  inference: >-
    inference-* max-tokens-to-oom flash-decode top-p top-k temperature max-new-tokens
  # These only adjust an unmodelled feature, whose own flag is reported.
  tuning: >-
    megatron-fsdp-grad-comm-dtype megatron-fsdp-main-grads-dtype megatron-fsdp-main-params-dtype
    outer-dp-sharding-strategy enable-full-sharding-in-hsdp fsdp-double-buffer
    fsdp-manual-registration suggested-communication-unit-size keep-fp8-transpose-cache
    torch-fsdp2-no-reshard-after-forward cuda-graph-scope cuda-graph-modules
    cuda-graph-warmup-steps mamba-state-dim mamba-head-dim mamba-num-groups mamba-num-heads
    disable-mamba-mem-eff-path linear-conv-kernel-dim linear-key-head-dim linear-value-head-dim
    linear-num-key-heads linear-num-value-heads gdn-pre-gated-delta-rule-fusion
    gdn-conv-pad-alignment dsa-indexer-n-heads dsa-indexer-head-dim dsa-indexer-topk
    dsa-indexer-topk-freq dsa-indexer-loss-coeff dsa-indexer-use-sparse-loss dsa-kernel-backend
    csa-window-size csa-compress-rotary-base csa-dense-mode fp4-recipe fp4-quantizer-factory
    num-layers-at-start-in-bf16 num-layers-at-end-in-bf16 max-seqlen-per-dp-cp-rank
    export-default-te-spec export-model-type enable-router binary-mask soft-mask slice budget-list
    budget-probs budget-type emb-int-list mamba-int-list mlp-int-list moe-expert-int-list
    hard-sample-th linear-scaler-start linear-scaler-end loss-alpha original-model-sample-prob
    router-beta router-gbs router-inter-dim router-std tau-init tau-decay lora-r lora-alpha
    lora-fusion lora-load lora-modules-to-save swap-modules swap-optimizer-times
    recompute-activation-function-num-layers recompute-norm-num-layers moe-zero-memory-num-layers
    tp-x tp-y dpo-beta dpo-loss-type is-pairwise-dataset optimizer-offload-auto-threshold
    optimizer-offload-chunk-size

# Names -> what is left out, or how it is priced instead. Reported when given with no value, or
# with one other than 0, none or false.
unmodelled:
  # Megatron-LM: sharding and graphs
  cuda-graph-impl enable-cuda-graph external-cuda-graph: >-
    the memory pools and static buffers of CUDA graphs
  no-use-layer-wise-param-layout: >-
    whole tensors dealt to ranks; optimizer state is priced as evenly sharded
  ddp-reduce-scatter-with-fp32-accumulation: the staging buffers of this gradient reduction
  hierarchical-context-parallel-sizes ulysses-degree-in-cp cp-window-size: >-
    the buffers of two-level context parallelism
  hybrid-context-parallel dynamic-context-parallel: >-
    context groups that vary by sample; every sequence is priced at full length
  # Megatron-LM: layers
  experimental-attention-variant linear-attention-type linear-attention-freq: >-
    linear or sparse attention; it is priced as ordinary attention
  csa-compress-ratios enable-dsa-indexer: sparse attention's indexer and compressed keys
  attention-output-gate head-wise-attn-gate: the weights and activations of the attention gate
  qk-l2-norm: the tensors kept by the L2 norm of queries and keys
  enable-hyper-connections: the extra residual streams
  heterogeneous-layers-config-path heterogeneous-layers-config-encoded-json: >-
    layers of differing sizes; all are priced alike
  moe-latent-size: the latent projections; experts are priced at the full hidden size
  moe-n-hash-layers: the token-to-expert tables of hash routing
  moe-input-jitter-eps: the noise kept for the router's input
  moe-router-force-biased: the forced skew in expert load
  moe-use-legacy-grouped-gemm use-mok-megakernel: this expert kernel; the default one is priced
  use-transformer-engine-op-fuser dense-grouped-gemm use-grouped-gemm-for-dense-mlp: >-
    what fused operations keep; they are priced unfused
  use-grouped-gemm-for-shared-expert: the grouped kernel's buffers for the shared expert
  openai-gelu: the intermediates of this GELU; it is priced as a fused one
  memory-efficient-layer-norm: the saving; norm inputs are priced as kept
  use-legacy-models: the legacy layers; Megatron-Core's are priced
  no-clone-scatter-output-in-embedding: the unsplit embedding output that stays alive
  vocab-extra-ids: the added tokens; include them in --vocab-size
  flextron: Flextron's routers and masks; the full model is priced
  export-kd-teacher-load export-kd-cfg: the teacher model
  perform-rl-step: rollouts, their KV cache and the reference model
  eval-micro-batch-size: evaluation, which counts towards the peak too
  skip-train: an evaluation-only run; a training step is priced
  # Megatron-LM: precision, offload and scheduling
  fp4-format fp4-param-gather: fp4 tensors; they are priced unquantized
  first-last-layers-bf16: the layers left in bf16; all are priced in fp8
  no-fp8-wgrad: the 16-bit inputs kept for weight gradients
  fp8-dot-product-attention fp8-multi-head-attention fp8-output-proj: >-
    fp8 in attention or the output layer; they are priced in 16 bits
  activation-func-fp8-input-store: the saving; the activation's input is priced in 16 bits
  reuse-grad-buf-for-mxfp8-param-ag: the saving from gathering weights into the gradient buffer
  kitchen-config-file kitchen-recipe-number te-precision-config-file export-quant-cfg: >-
    this quantization recipe
  fp16-lm-cross-entropy: a 16-bit loss; it is priced in fp32
  cpu-offloading cpu-offloading-num-layers: >-
    whole-layer offload; those activations are priced on the device
  offload-optimizer-states: this offload; optimizer state is priced on the device
  moe-paged-stash: the paged buffers for expert activations
  delay-wgrad-compute overlap-dispatch-backward-with-experts-wgrad: >-
    tensors held until the delayed weight gradients run
  ep-overlap-early-attn-memory-release: the saving from freeing attention activations early
  standalone-embedding-stage: a stage with only the embedding; layers are spread over all stages
  moe-extended-tp: this expert split; pass --expert-tensor-parallel-size
  model-parallel-size: this retired name; pass --tensor-model-parallel-size
  batch-size: this retired name; pass --micro-batch-size
  # Settings held somewhere else
  use-checkpoint-args use-mp-args-from-checkpoint-args: >-
    settings stored in the checkpoint; only the given flags are priced
  yaml-cfg: settings in that file; only the given flags are priced
  # MindSpeed
  swap-attention smart-swap mla-swap-core-attn-out: >-
    activations swapped to the host; they are priced on the device
  recompute-activation-function recompute-norm mla-zero-memory moe-zero-memory: >-
    this recomputation; the tensors are priced as kept
  recompute-mtp-norm recompute-mtp-layer moe-adaptive-recompute-activation: >-
    this recomputation; the tensors are priced as kept
  recompute-in-bubble recompute-in-advance enable-recompute-layers-per-pp-rank: >-
    this placement of recomputation; Megatron's is priced
  adaptive-recompute-device-swap adaptive-memory-optimization: >-
    recomputation and swapping chosen at run time
  memory-fragmentation: MindSpeed's own allocator
  mtp-mem-efficient-logits loss-chunk-size: the saving; logits are priced in full
  compress-activation compress-dense compress-optimizer virtual-optimizer quant-states: >-
    compressed or paged tensors; they are priced in full on the device
  enable-zero3 layerzero: this weight sharding; weights are priced unsharded
  moe-fb-overlap moe-alltoall-overlap-comm moe-allgather-overlap-comm: >-
    what this overlap of expert communication keeps or frees
  moe-unperm2-mem-optim moe-unperm2-mem-optim-swap use-fused-moe-token-permute-and-unpermute: >-
    the saving in expert permutation
  mla-fa-without-pad mla-fa-divide-qk mla-up-proj-tp-overlap: >-
    this variant of latent attention; Megatron's is priced
  tp-2d use-nanopipe optimize-send-recv-comm use-multiparameter-pipeline-model-parallel: >-
    this parallel layout; Megatron's is priced
  geglu glu-activation: this gated MLP; --swiglu has the same sizes
  post-norm embed-layernorm use-normhead: the extra norms and what they keep
  attn-logit-softcapping output-logit-softcapping z-loss-weight: >-
    the extra copies of scores or logits
  square-alibi-mask use-alibi-mask: the ALiBi bias tensor
  lora-target-modules qlora: adapters on frozen weights; full training is priced
  stage: any second model or paired batch of this tuning stage; pretraining is priced
  # Pai-Megatron-Patch
  enable-shared-expert shared-moe-ffn-hidden-size num-shared-experts: >-
    shared experts under this name; pass --moe-shared-expert-intermediate-size
  moe moe-topk moe-expert-parallel-size expert-interval expert-tensor-parallelism use-tutel: >-
    Pai's own expert layers; pass Megatron's MoE flags
  n-head-kv attention-head-type: >-
    key-value heads under this name; pass --group-query-attention and --num-query-groups
  use-multi-token-prediction num-mtp-predictor: MTP under this name; pass --mtp-num-layers
  intermediate-size: the MLP width under this name; pass --ffn-hidden-size
  optimizer-offload-policy: Pai's optimizer offload; pass --optimizer-cpu-offload
  disable-parallel-output: logits gathered from all tensor-parallel ranks

# Names -> why no estimate is given.
refused:
  hybrid-layer-pattern hybrid-override-pattern is-hybrid-model: Mamba layers are not supported
  hybrid-attention-ratio hybrid-mlp-ratio mtp-hybrid-override-pattern: >-
    Mamba layers are not supported
  bert-no-binary-head bert-load mask-prob short-seq-prob: BERT models are not supported
  ict-head-size ict-load biencoder-projection-dim biencoder-shared-query-context-model: >-
    BERT retrievers are not supported
  encoder-num-layers decoder-num-layers decoder-seq-length pipeline-model-parallel-split-rank: >-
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
