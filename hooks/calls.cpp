// What a plugin calls during its callbacks.

#include "hooks/boundary.hpp"
#include "hooks/operations.hpp"
#include "pricing/variables.hpp"
#include "readers/document/document.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostTerms = 100000;

template <class Sink>
Sink& only_in(Sink* sink, const char* function, const char* callback) {
  if (sink == nullptr) refuse("{} may only be called in a {}", function, callback);
  return *sink;
}

const Extensions& extensions_of(const memest_call* call) { return call->instance.host->extensions; }

int checked_id(const memest_call* call, int32_t id) {
  if (!is_variable(id, extensions_of(call))) refuse("{} is not an id that field_id gave", id);
  return id;
}

int id_to_read(memest_call* call, int32_t id) {
  if (varies_within_layout(checked_id(call, id))) {
    if (call->formula != nullptr) call->formula->read_strategy();
    if (call->editor != nullptr) call->editor->note_read(id);
  }
  return id;
}

Record* record_of(const memest_call* call) {
  if (call->formula != nullptr) return call->formula->record();
  if (call->part != nullptr) return call->part->record();
  return call->editor != nullptr ? call->editor->record() : nullptr;
}

/// While files are read, a plugin's field is what was last stated of it.
Value value_so_far(const Spec& spec, const Extensions::OwnField& field) {
  Value value = field.fallback;
  for (const Setting& setting : spec.plugin_settings) {
    if (fold_key(setting.name) == field.name) value = checked_for(field, setting.value);
  }
  return value;
}

Value value_of(memest_call* call, int id) {
  if (call->formula != nullptr) return variable_value(*call->formula, id);
  if (call->part != nullptr) read_variable(*call->part, id, extensions_of(call));
  const std::optional<std::size_t> own = plugin_field_index(id);
  if (own && call->reading != nullptr)
    return value_so_far(call->reading->spec, extensions_of(call).fields[*own]);
  return variable_value(call->job, id);
}

/// What a reader sets is the file's word, so a bad value is the user's fault and not the plugin's.
void state(const memest_call* call, int id, const Value& value, bool as_default) {
  const auto& [document, path, spec] = *call->reading;
  const std::string name = variable_name(id, extensions_of(call));
  try {
    if (!as_default) return spec.set(name, value, path);
    if (plugin_field_index(id))
      return spec.plugin_settings.push_back({name, value, path, level::format});
    const auto setting = resolve_setting(name, value);
    if (setting) spec.set_format_default(setting->first, setting->second, path);
  } catch (const InputError& error) {
    throw Rejection(error.what());
  }
}

void assign(memest_call* call, int32_t field, const Value& value, bool as_default) {
  const int id = checked_id(call, field);
  if (call->reading != nullptr) return state(call, id, value, as_default);
  only_in(call->editor, "set", "customizer or a reader").set(id, value, as_default);
}

void check_room(const memest_call* call) {
  const std::size_t size = call->part != nullptr ? call->part->size() : call->formula->size();
  if (size > kMostTerms) refuse("it emits more than the limit of {} terms", kMostTerms);
}

void emit_in_part(memest_call* call, const char* name, const Meaning& meant, double bytes) {
  const bool is_temp = meant.is(Life::forward_temp) || meant.is(Life::backward_temp);
  if (!is_temp && !meant.is(Life::saved) && !meant.is(Life::held) && !meant.is(Life::on_host))
    refuse(
        "{} has a class that no part can emit; its weights and FLOPs are those of its operations",
        in_quotes(name));
  if (!is_size(bytes))
    refuse("{} is {}, but a size must be finite and not negative", in_quotes(name), bytes);
  const bool joins = call->open_temporaries == meant.life;
  call->part->add(OwnTensor{keep_name(call->part->names(), name), meant.life, bytes, joins});
  call->open_temporaries =
      is_temp && (joins || bytes > 0) ? std::optional(meant.life) : std::nullopt;
}

namespace table {

double get(memest_call* call, int32_t field) {
  return guarded(call, 0.0, [&]() -> double {
    const int id = id_to_read(call, field);
    if (!is_number(id, extensions_of(call)))
      refuse("{} is not a number; read it with get_text", variable_name(id, extensions_of(call)));
    if (call->formula != nullptr) return read_variable(*call->formula, id);
    if (call->part != nullptr) return read_variable(*call->part, id, extensions_of(call));
    if (call->reading != nullptr) return value_of(call, id).number();
    if (call->actions != nullptr && id == find_builtin_variable("stage")) return call->stage;
    return read_variable(call->job, id);
  });
}

const char* keep_text(memest_call* call, const Value& value) {
  return call->texts.emplace_front(value.is_text() ? value.text() : to_text(value)).c_str();
}

const char* get_text(memest_call* call, int32_t field) {
  return guarded(call, "", [&] {
    const int id = id_to_read(call, field);
    if (std::cmp_greater_equal(id, kFieldCount))
      return keep_text(call,
                       is_number(id, extensions_of(call)) ? get(call, id) : value_of(call, id));
    const auto own = static_cast<Field>(id);
    if (call->formula != nullptr) call->formula->read(own);
    if (call->part != nullptr) call->part->read(own);
    return keep_text(call, call->job.value(own));
  });
}

/// A saved job stands in for the files that it was made from, with what was read of them.
const char* config_text(memest_call* call, const char* path) {
  return guarded(call, static_cast<const char*>(nullptr), [&] {
    const auto has_path = [wanted = required(path)](const auto& entry) {
      return entry.first == wanted;
    };
    Value found;
    const std::span<const Value> documents = call->reading != nullptr
                                                 ? std::span(&call->reading->document, 1)
                                                 : call->instance.host->documents;
    for (const Value& document : documents) {
      const Value& saved = document["config_read"];
      const Value& value =
          std::ranges::any_of(saved.map(), has_path) ? saved[path] : look_up(document, path);
      if (!value.is_null()) found = value;
    }
    Record* record = record_of(call);
    if (record != nullptr && std::ranges::none_of(record->config_read, has_path))
      record->config_read.emplace_back(path, found);
    return found.is_null() ? nullptr : keep_text(call, found);
  });
}

memest_status fail(memest_call* call, memest_status status, const char* reason) {
  attempt(call, [&] { call->reason = reason != nullptr ? reason : ""; });
  return status;
}

memest_status note(memest_call* call, int32_t kind, const char* text) {
  return attempt(call, [&] {
    if (kind == MEMEST_CANNOT_RUN)
      return only_in(call->editor, "note with CANNOT_RUN", "customizer")
          .refuse_to_run(printable(required(text)));
    static constexpr std::array lists = {&Notes::warnings, &Notes::assumptions, &Notes::unmodelled};
    if (kind < 0 || kind >= std::ssize(lists)) refuse("{} is not a kind of note", kind);
    if (call->actions != nullptr) refuse("note may not be called in a schedule");
    Notes* notes = call->reading != nullptr ? &call->reading->spec.notes : nullptr;
    if (Record* record = record_of(call)) notes = &record->notes;
    if (notes != nullptr) add_once(notes->*lists[kind], printable(required(text)));
  });
}

template <bool as_default>
memest_status set(memest_call* call, int32_t field, double value) {
  // A search offers the same defaults for every strategy, and the input states most of them.
  if (as_default && call != nullptr && call->editor != nullptr &&
      call->editor->ignores_default(field))
    return MEMEST_OK;
  return attempt(call, [&] { assign(call, field, value, as_default); });
}

template <bool as_default>
memest_status set_text(memest_call* call, int32_t field, const char* yaml) {
  return attempt(call, [&] {
    const bool is_plain_text =
        plugin_field_index(checked_id(call, field)) && !is_number(field, extensions_of(call));
    assign(call, field, is_plain_text ? required(yaml) : parse_option_value(required(yaml)),
           as_default);
  });
}

memest_status assign_kind(memest_call* call, int32_t layer, int32_t kind) {
  return attempt(call, [&] {
    if (kind < 0 || kind >= std::ssize(extensions_of(call).kinds)) {
      refuse("{} is not an id that declare_kind gave", kind);
    }
    only_in(call->editor, "assign_kind", "customizer").assign_kind(layer, kind);
  });
}

memest_status emit(memest_call* call, const char* name, int32_t term_class, double value) {
  return attempt(call, [&] {
    if (term_class < 0 || term_class >= std::ssize(kPublicClasses))
      refuse("{} is not a class of term", term_class);
    if (call->part == nullptr) only_in(call->formula, "emit", "formula or a part");
    check_room(call);
    const std::optional<Meaning>& stated = kPublicClasses[term_class];
    if (call->part == nullptr) return call->formula->emit_foreign(required(name), stated, value);
    emit_in_part(call, required(name).data(), stated.value_or(meaning::saved), value);
  });
}

memest_status end_operation(memest_call* call) {
  return attempt(call, [&] {
    call->open_temporaries.reset();
    if (call->part == nullptr)
      only_in(call->formula, "end_operation", "formula or a part").end_operation();
  });
}

memest_status add_operation(memest_call* call, const memest_operation* operation) {
  return attempt(call, [&] {
    if (call->part == nullptr) only_in(call->formula, "add_operation", "formula or a part");
    check_room(call);
    call->open_temporaries.reset();
    if (call->part != nullptr) {
      const auto keep = [&](std::string_view name) { return keep_name(call->part->names(), name); };
      return call->part->add(
          operation_of(operation, call->part->window(), call->part->norm(), keep));
    }
    Call& formula = *call->formula;
    const double window = formula.kind().windowed ? formula.sliding_window() : 0;
    formula.add_foreign(operation_of(operation, window, formula.norm(),
                                     [&](std::string_view name) { return formula.lasting(name); }));
  });
}

double get_property(memest_call* call, const char* name) {
  return guarded(call, 0.0, [&] {
    return only_in(call->part, "get_property", "part").property(required(name));
  });
}

double call_overridden(memest_call* call, double scale) {
  return guarded(call, 0.0, [&] {
    return only_in(call->formula, "call_overridden", "formula").call_overridden(scale);
  });
}

double call_slot(memest_call* call, int32_t slot, double scale) {
  return guarded(call, 0.0, [&] {
    if (slot < 0 || std::cmp_greater_equal(slot, kSlotCount))
      refuse("{} is not an id that slot_id gave", slot);
    return only_in(call->formula, "call_slot", "formula").call_slot(static_cast<Slot>(slot), scale);
  });
}

memest_status add_action(memest_call* call, int32_t action, int32_t chunk) {
  return attempt(call, [&] {
    if (action < 0 || action > MEMEST_BACKWARD_WEIGHT) refuse("{} is not an action", action);
    Actions& actions = only_in(call->actions, "add_action", "schedule");
    if (std::ssize(actions) >=
        3 * call->job.micro_batches() * call->job.vpp() * call->job.seq_split()) {
      refuse("it lists more actions than the micro-batches have passes");
    }
    actions.push_back({static_cast<Pass>(action), chunk});
  });
}

}  // namespace table
}  // namespace

void fill_calls(memest_host& table) {
  table.get = table::get;
  table.get_text = table::get_text;
  table.config_text = table::config_text;
  table.fail = table::fail;
  table.note = table::note;
  table.assign_kind = table::assign_kind;
  table.emit = table::emit;
  table.end_operation = table::end_operation;
  table.add_operation = table::add_operation;
  table.get_property = table::get_property;
  table.call_overridden = table::call_overridden;
  table.call_slot = table::call_slot;
  table.add_action = table::add_action;
  table.set = table::set<false>;
  table.set_text = table::set_text<false>;
  table.set_default = table::set<true>;
  table.set_default_text = table::set_text<true>;
}

}  // namespace memest
