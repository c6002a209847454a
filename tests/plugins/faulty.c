/* Built once for each fault, which the macro FAULT names. */

#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <memest/plugin.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const memest_host* host;

static int is(const char* fault) { return strcmp(FAULT, fault) == 0; }

#ifdef LACKS_SYMBOL
void memest_test_absent(void);
void (*const memest_test_user)(void) = memest_test_absent;
#endif

static void* crash(void* nothing) {
  raise(SIGSEGV);
  return nothing;
}

static memest_status formula(memest_call* call, void* data) {
  static int calls = 0;
  (void)data;
  if (is("crashes")) raise(SIGSEGV);
  if (is("crashes_in_thread")) {
    pthread_t thread = 0;
    pthread_create(&thread, NULL, crash, NULL);
    pthread_join(thread, NULL);
  }
  if (is("aborts")) abort();
  if (is("exits")) exit(0);
  while (is("hangs")) pause();
  return host->emit(call, "tensor", MEMEST_SAVED, is("counts_calls") ? ++calls : 1);
}

static memest_status create(const memest_host* table, memest_registry* registry, void** state) {
  (void)state;
  host = table;
  if (is("crashes_in_create")) raise(SIGSEGV);
  host->bind(registry, is("misspells") ? "attn.scor" : "attn.score", formula, NULL);
  return MEMEST_OK;
}

#ifndef LACKS_ENTRY
const memest_plugin* memest_plugin_v1(void) {
#else
const memest_plugin* memest_plugin_v2(void) {
#endif
  static const char* const models[] = {"toy", NULL};
  static memest_plugin plugin = {MEMEST_PLUGIN_SIZE, 0, FAULT, "1", models, 0, create, NULL};
  if (is("too_new")) plugin.minor = 99;
  if (is("crashes_at_entry")) raise(SIGSEGV);
  return is("returns_null") ? NULL : &plugin;
}
