#pragma once

#include "readers/formats.hpp"
#include "readers/rules/rules.hpp"

// The built-in formats' logic. One that takes its table from configs/formats/ applies it itself.

namespace memest {

void read_hugging_face(const Input& input, Spec& spec);
void read_model_args(const Input& input, Spec& spec);
void read_megatron(const Launch& launch, const std::string& path, Spec& spec);

/// For a table with `arguments`.
void read_as_megatron(const Value& table, const Input& input, Spec& spec);
void read_accelerate(const Value& table, const Input& input, Spec& spec);
void read_deepspeed(const Value& table, const Input& input, Spec& spec);
void read_hyperparallel(const Value& table, const Input& input, Spec& spec);
void read_megatron_log(const Value& table, const Input& input, Spec& spec);
void read_mindformers(const Value& table, const Input& input, Spec& spec);
void read_mindspeed_mm(const Value& table, const Input& input, Spec& spec);
void read_torchtitan(const Value& table, const Input& input, Spec& spec);
void read_torchtitan_command(const Value& table, const Input& input, Spec& spec);

}  // namespace memest
