#!/bin/bash
# Pre-trains a model of Llama 3 8B's shape with Megatron-LM, on four nodes of eight GPUs.
# memest reads this script and never runs it.
set -euo pipefail

export CUDA_DEVICE_MAX_CONNECTIONS=1
export NCCL_DEBUG=WARN

GPUS_PER_NODE=8
NODES=${NODES:-4}
NODE_RANK=${NODE_RANK:-0}
MASTER_ADDR=${MASTER_ADDR:-localhost}

TP=${TP:-2}
PP=${PP:-2}
SEQ=${SEQ:-8192}
MICRO_BATCH=1
GLOBAL_BATCH=$((NODES * GPUS_PER_NODE * 4))

RUN_DIR=${RUN_DIR:-runs/llama3-8b-tp$TP-pp$PP}
DATA=${DATA:-data/corpus_text_document}
mkdir -p "$RUN_DIR/checkpoints" "$RUN_DIR/tensorboard"

LAUNCHER=(
  --nproc_per_node "$GPUS_PER_NODE"
  --nnodes "$NODES"
  --node_rank "$NODE_RANK"
  --master_addr "$MASTER_ADDR"
  --master_port 29500
)

MODEL=(
  --use-mcore-models
  --transformer-impl transformer_engine
  --num-layers 32
  --hidden-size 4096
  --ffn-hidden-size 14336
  --num-attention-heads 32
  --group-query-attention
  --num-query-groups 8
  --seq-length "$SEQ"
  --max-position-embeddings "$SEQ"
  --position-embedding-type rope
  --rotary-base 500000
  --normalization RMSNorm
  --norm-epsilon 1e-5
  --swiglu
  --disable-bias-linear
  --untie-embeddings-and-output-weights
  --attention-dropout 0.0
  --hidden-dropout 0.0
  --init-method-std 0.01
)

TRAINING=(
  --micro-batch-size "$MICRO_BATCH"
  --global-batch-size "$GLOBAL_BATCH"
  --train-iters 100000
  --lr 3e-4
  --min-lr 3e-5
  --lr-decay-style cosine
  --lr-warmup-iters 2000
  --weight-decay 0.1
  --adam-beta1 0.9
  --adam-beta2 0.95
  --clip-grad 1.0
  --bf16
  --use-flash-attn
)

PARALLELISM=(
  --tensor-model-parallel-size "$TP"
  --pipeline-model-parallel-size "$PP"
  --use-distributed-optimizer
  --overlap-grad-reduce
  --overlap-param-gather
)
if [ "$TP" -gt 1 ]; then
  PARALLELISM+=(--sequence-parallel)
fi
if [ "$SEQ" -gt 8192 ]; then
  TRAINING+=(--recompute-granularity full --recompute-method uniform --recompute-num-layers 1)
fi

INPUT=(
  --data-path "$DATA"
  --split 990,9,1
  --tokenizer-type NullTokenizer
  --vocab-size 128256
  --num-workers 4
)

OUTPUT=(
  --save "$RUN_DIR/checkpoints"
  --load "$RUN_DIR/checkpoints"
  --save-interval 1000
  --eval-interval 1000
  --eval-iters 20
  --log-interval 10
  --log-throughput
  --tensorboard-dir "$RUN_DIR/tensorboard"
)

torchrun "${LAUNCHER[@]}" pretrain_gpt.py \
  "${MODEL[@]}" "${TRAINING[@]}" "${PARALLELISM[@]}" "${INPUT[@]}" "${OUTPUT[@]}" \
  2>&1 | tee "$RUN_DIR/node$NODE_RANK.log"
