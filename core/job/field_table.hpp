#pragma once

// Every field, declared once. Job files, --set, expressions, plugins, the JSON and the reference
// page all follow from these lists. Names and aliases are public: add, never remove.
//
//   X(name, C++ type, group, type and default, aliases, help)

// clang-format off
#define MEMEST_NAMED_FIELDS(X)                                                                     \
  X(schedule, Schedule, pipeline, named("1f1b").assumed(), "pp_sched",                             \
    "The order of a stage's passes; 1f1b is interleaved when vpp > 1")                             \
  X(runtime, Runtime, training, named("megatron").fixed().assumed(), "",                           \
    "The framework whose rules price the job")                                                     \
  X(optimizer, Optimizer, training, named("adamw").assumed(), "",                                  \
    "adamw is fused; sgd has momentum")

#define MEMEST_TREE_FIELDS(X)                                                                      \
  X(name, Value, model, text(), "model_name", "A label; plugins match on it first")                \
  X(model_type, Value, model, text(), "", "The model family; plugins match on it next")            \
  X(layer_pattern, Value, model, names().since(1), "",                                             \
    "Each layer's kind; repeats. One of layer_kinds, dense, moe, or a part, for a norm and that")  \
  X(layer_kinds, Value, model, kinds().since(1), "",                                               \
    "Maps a name to {parts: [...]}, and to the model's fields that differ in layers of that kind") \
  X(properties, Value, model, properties().since(1), "",                                           \
    "Maps a part to its properties, for every layer. PART.PROPERTY sets one of them")              \
  X(sliding_layers, Value, model, pattern(), "",                                                   \
    "1 for a layer that uses sliding_window, 0 for one that does not; repeats. Else all do")       \
  X(moe_layers, Value, experts, pattern(), "",                                                     \
    "1 for a layer with experts, 0 for a dense one; repeats to cover the model")                   \
  X(tokens_per_expert, Value, experts, numbers(), "",                                              \
    "Rows routed to each expert per micro-batch, over the expert-parallel group")                  \
  X(offset, Value, pipeline, grid(-kMostLayers), "",                                               \
    "Added to an even share of the layers, MTP included: [chunk][stage], or [stage] with vpp 1")   \
  X(layers_per_chunk, Value, pipeline, grid(0), "pp_partition",                                    \
    "Decoder layers, as [chunk][stage]")                                                           \
  X(mtp_per_chunk, Value, pipeline, grid(0), "",                                                   \
    "MTP layers, as [chunk][stage], beside layers_per_chunk; else they go with the output")        \
  X(full_recompute, Value, recompute, counts(), "full_rec",                                        \
    "How many of the first layers are fully recomputed: [stage], [chunk][stage], one count for "   \
    "each stage, [[one count]] for each chunk, or true")                                           \
  X(selective_recompute, Value, recompute, counts(), "sel_rec",                                    \
    "How many of the layers after those are selectively recomputed, in the same forms")            \
  X(recompute_ranges, Value, recompute, ranges(), "",                                              \
    "A list of {first, count, mode, ops} in model order; it beats the counts and recompute_ops")   \
  X(fp8_layers, Value, training, pattern().since(1), "",                                           \
    "1 for a layer that follows fp8, 0 for one that stays in 16 bits; repeats. Else all follow")   \
  X(comm_expr, Value, formulas, text(), "",                                                        \
    "How a layer's communication buffers combine; by default max(dp, tp, cp) + ep")                \
  X(census, Value, formulas, census(), "",                                                         \
    "Measured bytes per token by kind of layer, in place of its activation formulas")              \
  X(device, Value, device, text().fixed(), "", "A preset's name, or the path of a device file")

#define MEMEST_NUMBER_FIELDS(X)                                                                    \
  X(layers, Count, model, count(1, kMostLayers), "n_lay", "Decoder layers, without MTP")           \
  X(hidden, Count, model, count(1), "h", "Width of the residual stream")                           \
  X(heads, Count, model, count(1), "a", "Attention heads")                                         \
  X(kv_heads, Count, model, count(1).assumed(), "n_kv", "Key and value heads; else heads")         \
  X(head_dim, Count, model, count(1), "dh", "Size of a head; else hidden / heads")                 \
  X(ffn, Count, model, count(1), "hff", "Width of a dense MLP")                                    \
  X(vocab, Count, model, count(1), "v", "Vocabulary, unpadded")                                    \
  X(vocab_multiple, Count, model, count(1).or_else(1).assumed(), "",                               \
    "The vocabulary is padded to a multiple of this times tp")                                     \
  X(padded_vocab, Count, model, count(1), "", "The padded vocabulary, where the input fixes it")   \
  X(tie_embeddings, bool, model, flag(false).assumed(), "tie_emb_out",                             \
    "The output layer shares the embedding's matrix")                                              \
  X(embedding_width, Count, model, count(1), "",                                                   \
    "Width of the embedding, where matrices project it to and from hidden")                        \
  X(output_bias, bool, model, flag(false), "", "The output layer has a bias")                      \
  X(logit_softcap, bool, model, flag(false), "", "The logits pass through a tanh")                 \
  X(rotary_fraction, double, model, real(0, 1).or_else(1), "", "The rotated part of a head")       \
  X(rotary_joined, bool, model, flag(false), "",                                                   \
    "The rotated and the plain part of each head are concatenated")                                \
  X(rotary_tables, Count, model, count(0, 16).or_else(1), "", "Distinct tables of rotary angles")  \
  X(learned_positions, Count, model, count(0).or_else(0), "",                                      \
    "Rows of a learned position table; 0 for rotary")                                              \
  X(mtp_layers, Count, model, count(0, 64).or_else(0), "n_mtp", "Multi-token-prediction layers")   \
  X(mtp_shares_weights, bool, model, flag(false), "", "All MTP depths use one layer's weights")    \
  X(kv_lora_rank, Count, model, count(0).or_else(0), "dc_kv",                                      \
    "Size of the key-value latent; above 0 attention is latent (MLA)")                             \
  X(q_lora_rank, Count, model, count(0).or_else(0), "dc_q", "MLA: the query latent; 0 for none")   \
  X(qk_nope_head_dim, Count, model, count(0).or_else(128).assumed(), "",                           \
    "MLA: the part of a query or key head that is not rotated")                                    \
  X(qk_rope_head_dim, Count, model, count(0).or_else(64).assumed(), "dhr",                         \
    "MLA: the rotated part")                                                                       \
  X(v_head_dim, Count, model, count(1).or_else(128).assumed(), "", "MLA: size of a value head")    \
  X(latent_norm, bool, model, flag(true), "", "MLA: each latent has a norm")                       \
  X(gated_mlp, bool, model, flag(true).assumed(), "", "The MLP has a gate: three matrices")        \
  X(activation, Activation, model, choice(kActivations), "",                                       \
    "The MLP's function; gelu_new and gelu_fast are written out in separate operations")           \
  X(norm, Norm, model, choice(kNorms), "",                                                         \
    "An _fp32 norm applies its weight in fp32; layer_fp32 has no bias, and _plain no weight")      \
  X(norms_per_layer, Count, model, count(0, 16).or_else(2), "n_normop",                            \
    "Norms on the residual stream in each layer")                                                  \
  X(residual_streams, Count, model, count(1, 64).or_else(1).since(1), "",                          \
    "Streams of width hidden that pass from layer to layer, as with hyper-connections")            \
  X(post_norm, bool, model, flag(false), "", "The two norms follow attention and the MLP")         \
  X(final_norm, bool, model, flag(true), "", "A norm follows the last layer")                      \
  X(parallel_residual, bool, model, flag(false), "", "Attention and the MLP read the same input")  \
  X(sliding_window, Count, model, count(0).or_else(0), "", "Tokens that a layer sees; 0 for all")  \
  X(attention_softcap, bool, model, flag(false), "", "Attention scores pass through a tanh")       \
  X(attention_sinks, bool, model, flag(false), "", "Each head has a learned sink")                 \
  X(repeat_kv, bool, model, flag(false), "", "Keys and values are repeated before a fused kernel") \
  X(qk_norm, QkNorm, model, choice(kQkNorms), "",                                                  \
    "Norms on queries and keys: over one head, or over all heads")                                 \
  X(qkv_bias, bool, model, flag(false), "", "The query, key and value projections have biases")    \
  X(proj_bias, bool, model, flag(false), "", "The attention output projection has a bias")         \
  X(mlp_bias, bool, model, flag(false), "", "MLPs and experts have biases")                        \
  X(fused_qkv, bool, model, flag(false), "", "Queries, keys and values come from one matrix")      \
  X(fused_gate, bool, model, flag(false), "", "The MLP's gate and up projection are one matrix")   \
  X(attention_matmuls, Count, model, count(0, 64).or_else(4), "n_attmm",                           \
    "Scales attention's parameters and projection activations by this over 4")                     \
  X(hidden_dropout, double, model, real(0, 1).or_else(0), "", "Dropout on the residual branches")  \
  X(attention_dropout, double, model, real(0, 1).or_else(0), "", "Dropout on attention scores")    \
                                                                                                   \
  X(experts, Count, experts, count(0, 1 << 20).or_else(1), "n_exp",                                \
    "Routed experts per layer; 0 or 1 is a dense model")                                           \
  X(top_k, Count, experts, count(1).or_else(1).assumed(), "n_chosen_exp", "Experts per token")     \
  X(moe_ffn, Count, experts, count(1).assumed(), "hff_exp", "Width of one expert; else ffn")       \
  X(shared_experts, double, experts, real(0, 4096).or_else(0), "n_shared_exp",                     \
    "Width of the always-on MLP, in units of moe_ffn")                                             \
  X(shared_expert_gate, bool, experts, flag(false), "", "A learned gate scales the shared MLP")    \
  X(dense_layers, Count, experts, count(0, kMostLayers).or_else(0), "k_1st_dense",                 \
    "Leading layers without experts")                                                              \
  X(capacity_factor, double, experts, real(0, 4096).or_else(0), "cap_fact",                        \
    "Each expert holds this many times an even share of the rows; 0 is dropless")                  \
  X(dropless, bool, experts, flag().assumed(), "gmm",                                              \
    "Experts hold exactly the routed rows; follows capacity_factor")                               \
  X(dropless_tok_factor, double, experts, real(0.01, 4096).or_else(1).assumed(), "",               \
    "Dropless: the busiest rank's rows over the mean")                                             \
  X(balanced_routing, bool, experts, flag(false), "",                                              \
    "Routing is forced to be even, so the range allows for no imbalance")                          \
  X(moe_kernel, MoeKernel, experts, choice(kMoeKernels), "", "One grouped matmul, or a loop")      \
  X(moe_dispatcher, Dispatcher, experts, choice(kDispatchers), "", "How rows reach the experts")   \
  X(fused_expert_gate, bool, experts, flag(), "",                                                  \
    "An expert's gate and up projection are one matrix; else as fused_gate")                       \
  X(router_fp32, bool, experts, flag(false), "", "The router's matmul runs in fp32")               \
  X(router_bias, bool, experts, flag(false), "", "The router has a trained bias")                  \
  X(normalize_top_k, bool, experts, flag(false), "",                                               \
    "The chosen experts' weights are divided by their sum")                                        \
                                                                                                   \
  X(role, ModuleRole, images, choice(kModuleRoles).fixed(), "",                                    \
    "What a module is. A projector has no layers: it maps hidden, through ffn if set, to the "     \
    "language model's width")                                                                      \
  X(image_tokens, Count, images, count(0).assumed(), "",                                           \
    "Tokens of a sequence that stand for one image")                                               \
  X(images, Count, images, count(0).or_else(1).assumed(), "", "Images in a sequence")              \
  X(patches_per_token, double, images, real(0.001, 65536).or_else(1), "",                          \
    "An encoder's tokens for each image token")                                                    \
  X(patch_inputs, Count, images, count(0).or_else(0), "", "An encoder's input values per patch")   \
  X(patch_bias, bool, images, flag(false), "", "Its patch embedding has a bias")                   \
  X(class_token, bool, images, flag(false), "", "It has a class token, and a first norm")          \
  X(unread_layers, Count, images, count(0).or_else(0).since(1), "",                                \
    "So many of its last layers feed nothing, and get no gradient")                                \
  X(merged_patches, Count, images, count(1).or_else(1), "",                                        \
    "Patches that a projector takes side by side")                                                 \
  X(projected_width, Count, images, count(1), "", "A projector's output; else the model's hidden") \
  X(seq, Count, batch, count(1).assumed(), "s", "Tokens in a sequence")                            \
  X(micro_batch, Count, batch, count(1).or_else(1).assumed(), "b mbs",                             \
    "Sequences per micro-batch and data-parallel rank")                                            \
  X(micro_batches, Count, batch, count(1, kMostMicroBatches).or_else(1).assumed(), "m mb",         \
    "Micro-batches per step")                                                                      \
  X(global_batch, Count, batch, count(1, kLargestSize), "gbs", "micro_batch x micro_batches x dp") \
                                                                                                   \
  X(devices, Count, parallel, count(1).fixed(), "", "dp x tp x pp x cp")                           \
  X(dp, Count, parallel, count(1).or_else(1).fixed().assumed(), "d", "Data-parallel degree")       \
  X(tp, Count, parallel, count(1).or_else(1).fixed(), "t mp", "Tensor-parallel degree")            \
  X(pp, Count, parallel, count(1, kMostStages).or_else(1).fixed(), "p", "Pipeline stages")         \
  X(vpp, Count, parallel, count(1, kMostLayers).or_else(1).fixed(), "vp", "Chunks per stage")      \
  X(cp, Count, parallel, count(1).or_else(1).fixed(), "", "Context-parallel degree")               \
  X(ep, Count, parallel, count(1).or_else(1).fixed(), "", "Expert-parallel degree")                \
  X(etp, Count, parallel, count(1).fixed(), "t_exp", "Tensor parallelism of experts; else tp")     \
  X(sequence_parallel, bool, parallel, flag(false).assumed(), "",                                  \
    "The residual stream is split over tp along the sequence")                                     \
  X(cp_algorithm, CpAlgorithm, parallel, choice(kCpAlgorithms).assumed(), "cp_algo",               \
    "How context-parallel ranks exchange keys and values")                                         \
  X(sharding, Sharding, parallel, choice(kShardings).assumed(), "",                                \
    "What data-parallel ranks share out: optimizer state (zero1), gradients too (zero2), "         \
    "weights too (zero3, fsdp)")                                                                   \
  X(dp_shard, Count, parallel, count(1).fixed(), "",                                               \
    "Data-parallel ranks in one sharding group, which also spans cp; else dp")                     \
  X(shard_size, Count, parallel, count(1).fixed(), "os_max_shard op_weight_shard op",              \
    "A cap on the ranks that any weight's state is sharded over")                                  \
  X(shard_replicas, Count, parallel, count(1).or_else(1), "",                                      \
    "Copies of the sharded state: the sharding groups are this many times smaller")                \
  X(shard_gradients, bool, parallel, flag(), "has_grad_shard",                                     \
    "Gradients are kept sharded; follows sharding")                                                \
  X(reshard_after_forward, bool, parallel, flag(true), "",                                         \
    "Gathered weights are freed after forward and gathered again in backward")                     \
  X(fsdp_version, Count, parallel, count(1, 2).or_else(2).since(1), "", "FSDP1 or FSDP2")          \
  X(fsdp_wraps_ends, bool, parallel, flag(false).since(1), "",                                     \
    "FSDP2: an untied embedding and the output layer are two units, not one root")                 \
  X(sync_each_batch, bool, parallel, flag(true).since(1), "",                                      \
    "FSDP reduces the gradients of each micro-batch; else they add up whole until the last")       \
  X(megatron_fsdp, MegatronFsdp, parallel, choice(kMegatronFsdps).since(1), "",                    \
    "Megatron-FSDP does the sharding, with buffers that come and go or with two lasting ones")     \
  X(optimizer_spans_replicas, bool, parallel, flag(false).since(1), "",                            \
    "The optimizer's state is shared out over the shard_replicas too")                             \
  X(replicate_vocab, bool, parallel, flag(false), "vocab_emb_dp",                                  \
    "The embedding and the output layer are whole on every tensor-parallel rank")                  \
                                                                                                   \
  X(chunk_size, Count, pipeline, count(1, kMostLayers), "", "Layers in a chunk; vpp then follows") \
  X(embedding_takes_slot, bool, pipeline, flag(false), "",                                         \
    "When layers are spread, the embedding counts as one")                                         \
  X(output_takes_slot, bool, pipeline, flag(false), "", "The same for the output layer")           \
  X(mtp_takes_slots, bool, pipeline, flag(true), "is_mtp_in_offset",                               \
    "The same for MTP layers; else they go with the output")                                       \
  X(micro_batch_group, Count, pipeline, count(1, kMostMicroBatches), "",                           \
    "Interleaving: micro-batches that pass one chunk before the next; else the runtime's rule")    \
  X(seq_split, Count, pipeline, count(1, 1024).or_else(1), "n_s_split",                            \
    "Pieces per sequence, under the seq schedules")                                                \
  X(vpp_less_mem, bool, pipeline, flag(false), "", "Interleaving with the shorter warm-up")        \
  X(overlap_ep, bool, pipeline, flag(false), "",                                                   \
    "Under 1F1B, a backward runs layer by layer beside a forward, to hide the experts' exchange")  \
  X(deferred_output_grads, Count, pipeline, count(0, kMostMicroBatches).or_else(0), "",            \
    "Micro-batches whose output-layer weight gradient waits for the pipeline's flush")             \
  X(in_flight_rule, InFlightRule, pipeline, choice(kInFlightRules), "",                            \
    "Count micro-batches in flight from the schedule's actions, or by MemEst's closed forms")      \
                                                                                                   \
  X(recompute, Recompute, recompute, choice(kRecomputeModes).assumed(), "",                        \
    "The mode of all layers; a count for that mode limits it")                                     \
  X(recompute_ops, Bits, recompute, set_of(kRecomputeOps).assumed(), "rec_op",                     \
    "What selective layers recompute: a list, or a map where 0 recomputes and 1 keeps")            \
  X(recompute_group, Count, recompute, count(1, kMostLayers).or_else(1), "",                       \
    "Fully recomputed layers that share one kept input and are rebuilt together")                  \
  X(recompute_parts, bool, recompute, flag(false).since(1), "",                                    \
    "In PyTorch models, a fully recomputed layer keeps the input of each of its parts")            \
  X(split_checkpoints, bool, recompute, flag(false), "",                                           \
    "A recomputed layer's kept input is split over tp")                                            \
                                                                                                   \
  X(precision, Precision, training, choice(kPrecisions).assumed(), "",                             \
    "bf16: all state in 16 bits; amp_bf16: fp32 weights, 16-bit compute; mixed: 16-bit weights "   \
    "with an fp32 master copy")                                                                    \
  X(autocast, bool, training, flag().since(1), "",                                                 \
    "Compute runs under autocast, whatever the weights' type; follows precision")                  \
  X(attention, Attention, training, choice(kAttentions).assumed(), "",                             \
    "The attention kernel; eager keeps the score matrix")                                          \
  X(dense_mask, bool, training, flag(false), "", "The attention mask is held as a seq x seq tensor")\
  X(loss, Loss, training, choice(kLosses).assumed(), "", "The cross-entropy kernel")               \
  X(loss_rows, Count, training, count(0).since(1), "",                                             \
    "Rows of logits that a chunked loss makes at once, 0 for none; else as Liger")                 \
  X(freeze, bool, training, flag(false), "", "No weight is trained")                               \
  X(lora_rank, Count, training, count(0).or_else(0), "", "Rank of LoRA adapters; 0 for none")      \
  X(lora_targets, Bits, training,                                                                  \
    set_of(kLoraTargets).or_else(target::q_proj | target::v_proj).assumed(), "",                   \
    "The matrices that take an adapter")                                                           \
  X(lora_dropout, double, training, real(0, 1).or_else(0).since(1), "",                            \
    "Dropout on each adapter's input")                                                             \
  X(dora, bool, training, flag(false).since(1), "", "Each adapter has a magnitude too (DoRA)")     \
  X(trained_layers, Count, training, count(0, kMostLayers).since(1), "",                           \
    "Only this many of the last layers are trained, and trained_ends")                             \
  X(trained_ends, Bits, training, set_of(kEnds).since(1), "",                                      \
    "Trained whole beside adapters, as copies (modules_to_save), or beside trained_layers")        \
  X(quantize, Quantization, training, choice(kQuantizations), "",                                  \
    "How the layers' frozen matrices are stored; nf4 with lora_rank is QLoRA")                     \
  X(quantize_experts, bool, training, flag(false).since(1), "",                                    \
    "The routed experts are quantised too")                                                        \
  X(optimizer_in_backward, bool, training, flag(false).since(1), "",                               \
    "Each gradient is applied and freed as soon as it is made")                                    \
  X(paged_optimizer, bool, training, flag(false).since(1), "",                                     \
    "The optimizer's state is in paged memory, and moves to the host when room is short")          \
  X(offload_optimizer, bool, training, flag(false), "swap_os", "Optimizer state is on the host")   \
  X(offload_idle_optimizer, bool, training, flag(false).since(1), "",                              \
    "It is on the host during the passes, and on the device for the update")                       \
  X(offload_fraction, double, training, real(0, 1).or_else(1), "",                                 \
    "The part of the optimizer's state that either offload moves")                                 \
  X(offload_params, bool, training, flag(false), "", "Weights and gradients are on the host")      \
  X(offload_activations, bool, training, flag(false), "",                                          \
    "What layers keep for backward waits on the host")                                             \
  X(offload_layers, Count, training, count(0, kMostLayers).or_else(0).since(1), "",                \
    "The same for this many of the first layers only")                                             \
  X(offload_ops, Bits, training, set_of(kOffloadOps), "", "The same for these parts only")         \
  X(fp8, Fp8, training, choice(kFp8Recipes), "",                                                   \
    "The layers' matmuls run in FP8, by this recipe; nvfp4 has four bits")                         \
  X(fp8_weights, bool, training, flag(false), "", "Their weights are stored in FP8 only")          \
                                                                                                   \
  X(objective, Objective, objective, choice(kObjectives).since(1).fixed(), "",                     \
    "What is learnt. For dpo and reward, micro_batch counts pairs; for grpo and ppo, seq is "      \
    "prompt plus completion")                                                                      \
  X(reference_model, Reference, objective, choice(kReferences).since(1).assumed(), "",             \
    "Where a frozen copy waits for its pass; adapters are switched off instead. Else on the "      \
    "device, but none for grpo")                                                                   \
  X(completion, Count, objective, count(1).since(1), "",                                           \
    "Only this many of a sequence's last tokens have logits; else all")                            \
  X(rollout_fraction, double, objective, real(0, 1).or_else(0).since(1).assumed(), "",             \
    "The share of the device that a colocated inference engine takes; 0 for none")                 \
  X(rollout_sleeps, bool, objective, flag(false).since(1).assumed(), "",                           \
    "It gives that share back during training")                                                    \
  X(rollout_tp, Count, objective, count(1).or_else(1).since(1), "",                                \
    "Devices that share one copy of its weights")                                                  \
  X(rollout_batch, Count, objective, count(0).since(1).assumed(), "",                              \
    "Without an engine, the sequences that a device generates at once; 0 if others do. Else "      \
    "micro_batch x micro_batches")                                                                 \
  X(parked, Bits, objective, set_of(kParked).since(1), "",                                         \
    "What a trained model keeps on the host during the phases of others")                          \
  X(whole_critic, bool, objective, flag(false).since(1), "",                                       \
    "The critic is trained whole, though the policy has adapters")                                 \
                                                                                                   \
  X(transformer_engine, bool, kernels, flag(true), "", "Layers are Transformer Engine's")          \
  X(fused_wgrad, bool, kernels, flag(true), "",                                                    \
    "Weight gradients are added straight into their buffer")                                       \
  X(delayed_wgrad, bool, kernels, flag(false).since(1), "",                                        \
    "The experts' weight gradients follow their input gradients; with overlap_ep, all layers' do") \
  X(cuda_graphs, Bits, kernels, set_of(kGraphed).since(1), "",                                     \
    "What is captured in CUDA graphs: parts of a layer, each whole layer, or all passes")          \
  X(fused_activation, bool, kernels, flag(true), "", "A gated activation is one kernel")           \
  X(fused_expert_activation, bool, kernels, flag(false), "",                                       \
    "An ungated expert's activation and routing weight are one kernel")                            \
  X(fused_norm, bool, kernels, flag(false), "", "In PyTorch models, RMSNorm is one kernel")        \
  X(fused_softmax_seq, Count, kernels, count(0).or_else(0), "",                                    \
    "Up to this seq, Megatron's softmax is one kernel that keeps only compute_bytes")              \
  X(fused_permute, bool, kernels, flag(true), "", "Rows are sorted to the experts by one kernel")  \
  X(scan_kernel, ScanKernel, kernels, choice(kScanKernels).since(1).assumed(), "",                 \
    "How Mamba and linear attention run: fused kernels, or the plain PyTorch reference")           \
  X(deterministic, bool, kernels, flag(false), "", "Only deterministic kernels run")               \
  X(flash_attn_library, bool, kernels, flag(false), "",                                            \
    "Attention is FlashAttention's even where the device would get cuDNN's")                       \
  X(overlap_tp, bool, kernels, flag(false), "", "Tensor-parallel collectives overlap the matmuls") \
  X(overlap_dp, bool, kernels, flag(false).since(1), "",                                           \
    "Gradients are reduced during the last backward. It changes only the step's time")             \
  X(blas_workspace, double, kernels, size(), "", "One cuBLAS workspace; else the device's")        \
  X(zero_reduce_bucket, Count, zero, count(1, kLargestSize).or_else(5e8).assumed(), "",            \
    "DeepSpeed: gradient elements reduced at once. If stated, Megatron-FSDP's queue of them")      \
  X(zero_overlap, bool, zero, flag(), "", "Reduction overlaps backward; else only in stage 3")     \
  X(zero_contiguous, bool, zero, flag(true), "",                                                   \
    "Gradients are copied into a contiguous bucket. Without it, no sharding is stage 0, not DDP")  \
  X(zero_prefetch, Count, zero, count(0, kLargestSize).or_else(5e7), "",                           \
    "Stage 3: weight elements fetched ahead")                                                      \
  X(zero_max_live, Count, zero, count(0, kLargestSize).or_else(1e9).assumed(), "",                 \
    "Stage 3: a cap on the gathered elements, for fetching ahead")                                 \
  X(zero_reuse_distance, Count, zero, count(0, kLargestSize).or_else(1e9), "",                     \
    "Stage 3: a weight stays gathered if it is used again within this many elements")              \
  X(zero_persistence, Count, zero, count(0, kLargestSize).or_else(1e5), "",                        \
    "Stage 3: tensors of at most this many elements stay whole")                                   \
  X(zero_sub_group, Count, zero, count(0, kLargestSize).or_else(1e9), "",                          \
    "Stage 3: elements updated at once, but at least one tensor")                                  \
  X(weight_bytes, double, bytes, real(0, 16), "bytes_p", "Per weight; follows precision")          \
  X(gradient_bytes, double, bytes, real(0, 16), "bytes_grad", "Per gradient; follows precision")   \
  X(reduce_bytes, double, bytes, real(0, 16).since(1), "",                                         \
    "Per gradient as FSDP2 reduces it; else gradient_bytes")                                       \
  X(master_bytes, double, bytes, real(0, 16), "", "Per master weight; follows precision")          \
  X(gradient_copy_bytes, double, bytes, real(0, 16), "",                                           \
    "Per gradient copied for the update: 4 where the master is fp32 and the gradient is not")      \
  X(moment_bytes, double, bytes, real(0, 16), "bytes_os", "Per Adam moment; follows precision")    \
  X(adapter_bytes, double, bytes, real(0, 16), "", "Per LoRA weight; else weight_bytes")           \
  X(trained_bytes, double, bytes, real(0, 16).since(1), "",                                        \
    "Per weight of trained_layers and trained_ends; else weight_bytes")                            \
  X(quantized_bytes, double, bytes, real(0, 16).since(1), "",                                      \
    "Per quantised weight, with its scales; else as quantize says")                                \
  X(logit_bytes, double, bytes, real(0, 16).since(1), "",                                          \
    "Per logit under any objective but sft; else 4 under autocast. A reward model has logits "     \
    "only if this is set")                                                                         \
  X(routing_weight_bytes, double, bytes, real(0, 16), "",                                          \
    "Per weight that scales an expert's output; else compute_bytes")                               \
  X(compute_bytes, double, bytes, real(0, 16), "bytes_compute",                                    \
    "Per activation; follows precision")                                                           \
  X(stream_bytes, double, bytes, real(0, 16), "",                                                  \
    "Per element of the residual stream; else compute_bytes")                                      \
  X(softmax_bytes, double, bytes, real(0, 16), "bytes_softmax",                                    \
    "Per attention probability; else compute_bytes")                                               \
  X(norm_bytes, double, bytes, real(0, 16), "bytes_norm", "Per norm input; else compute_bytes")    \
  X(mask_bytes, double, bytes, real(0, 16).or_else(1), "bytes_dropout", "Per dropout mask entry")  \
                                                                                                   \
  X(allocator, Allocator, device, choice(kAllocators).since(1).assumed(), "",                      \
    "PyTorch's default allocator, or that with expandable_segments, whose pool is tighter")        \
  X(capacity_caps_pool, bool, device, flag(false), "",                                             \
    "capacity limits the allocator's pool, so the context and communicators lie outside it")       \
  X(capacity, double, device, size(), "device_capacity",                                           \
    "Memory of one device: bytes, or a size like 58GB in powers of 1024; else the device's")
// clang-format on

#define MEMEST_FIELDS(X) MEMEST_NAMED_FIELDS(X) MEMEST_TREE_FIELDS(X) MEMEST_NUMBER_FIELDS(X)
