#include "runtime/device/execute.h"

#include "runtime/device/mirrors.h"
#include "runtime/device/plan.h"
#include "runtime/device/transfers.h"
#include "runtime/execute.h"

/* Where a block's elements are current. */
enum { ON_HOST = 1, ON_DEVICE = 2 };

typedef struct {
  ol_frame host;
  const ol_device_plan *plan;
  ol_device *device;
  bool has_faulted;

  ol_arena memory;
  unsigned char *sides; /* by the blocks' ids; 0 until that is looked into */
  ol_address *regions;
  OL_LIST(ol_allocation *) allocations;
  OL_LIST(ol_resident *) residents;
} run;

/* ---- Memory for the run ---- */

static ol_status borrow(run *r, size_t region, size_t size) {
  if (r->regions[region].memory || size == 0) return NULL;
  if (!OL_PUSH(&r->memory, r->allocations, NULL)) return ol_out_of_memory();
  ol_allocation **allocation = &r->allocations.items[r->allocations.count - 1];
  OL_TRY(ol_device_allocate(r->device, size, /*is_lasting=*/false, allocation));
  r->regions[region].memory = (*allocation)->memory;
  return NULL;
}

static size_t region_of(const run *r, const ol_block *block) {
  return r->plan->locations[block->id].region;
}

static ol_address address_of(const run *r, const ol_block *block) {
  ol_address address = r->regions[region_of(r, block)];
  address.offset += r->plan->locations[block->id].offset;
  return address;
}

/* NULL for a block that is none of the run's tensors. */
static ol_tensor *tensor_of(const run *r, const ol_block *block) {
  return block->home == OL_IN_TABLE ? r->host.table[block->place] : NULL;
}

/* Points the block's region at its tensor's copy on the device, if there is one. */
static ol_status find_copy(run *r, const ol_block *block) {
  const ol_tensor *tensor = tensor_of(r, block);
  ol_address *address = &r->regions[region_of(r, block)];
  if (ol_mirror_of(tensor)) {
    r->sides[block->id] = ON_DEVICE;
    return ol_mirror_tensor(r->device, tensor, OL_TO_READ, address);
  }
  ol_resident *resident = ol_resident_find(r->device, tensor);
  if (!resident) return NULL;
  if (!OL_PUSH(&r->memory, r->residents, resident)) {
    ol_resident_release(resident);
    return ol_out_of_memory();
  }
  *address = (ol_address){resident->allocation->memory};
  r->sides[block->id] = ON_HOST | ON_DEVICE;
  return NULL;
}

static ol_status find_memory(run *r) {
  const ol_device_plan *plan = r->plan;
  r->sides = OL_NEW(&r->memory, unsigned char, r->host.plan->block_count);
  r->regions =
      ol_arena_copy(&r->memory, plan->regions.items, plan->regions.count, sizeof(ol_address));
  if (!r->sides || !r->regions) return ol_out_of_memory();
  for (size_t i = 0; i < plan->in_table.count; i++) OL_TRY(find_copy(r, plan->in_table.items[i]));
  OL_TRY(borrow(r, OL_ARENA_REGION, r->host.plan->arena_size));
  OL_TRY(borrow(r, OL_SCRATCH_REGION, plan->scratch_size));
  if (plan->can_fault) OL_TRY(borrow(r, OL_FAULT_REGION, sizeof(uint32_t)));
  if (!plan->needs_seed) return NULL;
  OL_TRY(borrow(r, OL_SEED_REGION, sizeof r->host.seed));
  return ol_device_upload(r->device, r->regions[OL_SEED_REGION], &r->host.seed,
                          sizeof r->host.seed);
}

/* Internal outputs may get mirrors, so their buffers must not be those that a workspace reuses. */
static ol_status create_internal_outputs(const ol_frame *f) {
  for (size_t i = 0; i < f->segment->outputs.count; i++) {
    const ol_port *port = &f->segment->outputs.items[i];
    const ol_type *type = &f->plan->results[i].type;
    bool has_elements = f->segment->slots.items[port->slot].is_read;
    if (port->is_internal && has_elements && !ol_dtype_in(type->dtype, OL_POINTER_TYPES))
      OL_TRY(ol_tensor_create(type, &f->table[port->place]));
  }
  return NULL;
}

/* ---- Transfers ---- */

static ol_status bring_to_device(run *r, ol_block_use use) {
  const ol_block *block = use.block;
  if (r->sides[block->id] & ON_DEVICE) return NULL;
  OL_TRY(borrow(r, region_of(r, block), block->life.size));
  uint64_t start = ol_profile_clock(r->host.engine->profile);
  OL_TRY(ol_device_upload(r->device, address_of(r, block), ol_frame_address(&r->host, block),
                          block->life.size));
  ol_record_transfer(r->host.engine, use.value, block->life.size, /*is_upload=*/true, start);
  r->sides[block->id] = ON_HOST | ON_DEVICE;
  return NULL;
}

static ol_status bring_to_host(run *r, ol_block_use use) {
  const ol_engine *engine = r->host.engine;
  const ol_block *block = use.block;
  unsigned char *sides = &r->sides[block->id];
  if (*sides & ON_HOST) return NULL;
  if (ol_mirror_of(tensor_of(r, block))) {
    OL_TRY(ol_fetch_value(engine, use.value, tensor_of(r, block)));
  } else if (*sides & ON_DEVICE) {
    uint64_t start = ol_profile_clock(engine->profile);
    OL_TRY(ol_device_download(r->device, ol_frame_address(&r->host, block), address_of(r, block),
                              block->life.size));
    ol_record_transfer(engine, use.value, block->life.size, /*is_upload=*/false, start);
  }
  *sides |= ON_HOST;
  return NULL;
}

/* ---- Stretches ---- */

/* Gives the device room to write a tensor of the run: its mirror, if it has or deserves one. */
static ol_status make_writable(run *r, const ol_block *block) {
  const ol_tensor *tensor = tensor_of(r, block);
  if (!tensor || block->life.size == 0) return NULL;
  ol_address *address = &r->regions[region_of(r, block)];
  if (ol_mirror_of(tensor)) return ol_mirror_tensor(r->device, tensor, OL_TO_CHANGE, address);
  if (block->is_internal && !address->memory)
    return ol_mirror_tensor(r->device, tensor, OL_TO_FILL, address);
  return borrow(r, region_of(r, block), block->life.size);
}

static ol_status run_on_device(run *r, const ol_stretch *stretch) {
  const ol_engine *engine = r->host.engine;
  OL_TRY(ol_check_going_on(engine));
  for (size_t i = 0; i < stretch->reads.count; i++)
    OL_TRY(bring_to_device(r, stretch->reads.items[i]));
  for (size_t i = 0; i < stretch->writes.count; i++) {
    OL_TRY(make_writable(r, stretch->writes.items[i]));
    r->sides[stretch->writes.items[i]->id] = ON_DEVICE;
  }

  uint64_t start = ol_profile_clock(engine->profile);
  OL_TRY(ol_device_run(r->device, stretch->routine, r->regions));
  if (start) OL_TRY(ol_device_wait(r->device));
  ol_profile_record(engine->profile, r->host.plan->steps.items[stretch->first].activity, start);

  uint32_t fault = 0;
  if (stretch->can_fault)
    OL_TRY(ol_device_download(r->device, &fault, r->regions[OL_FAULT_REGION], sizeof fault));
  r->has_faulted = fault != 0;
  return NULL;
}

static ol_status run_on_host(run *r, const ol_stretch *stretch) {
  for (size_t i = 0; i < stretch->reads.count; i++)
    OL_TRY(bring_to_host(r, stretch->reads.items[i]));
  for (size_t i = 0; i < stretch->writes.count; i++)
    r->sides[stretch->writes.items[i]->id] = ON_HOST;
  return ol_frame_run(&r->host, stretch->first, stretch->end);
}

/* ---- Results ---- */

static ol_status copy_on_device(run *r, const ol_block *source, const ol_tensor *target) {
  enum { TO = OL_FIRST_FREE_REGION, FROM, REGIONS };
  ol_address regions[REGIONS] = {[FROM] = address_of(r, source)};
  ol_mirror_use use = ol_mirror_of(target) ? OL_TO_CHANGE : OL_TO_FILL;
  OL_TRY(ol_mirror_tensor(r->device, target, use, &regions[TO]));
  size_t size = source->life.size;
  ol_command move = {OL_DO_MOVE,
                     {{TO, .is_written = true, .dtype = ORLOP_UINT8, .count = size},
                      {FROM, .dtype = ORLOP_UINT8, .count = size}}};
  return ol_device_run_once(r->device, &move, regions);
}

static ol_status deliver_copy(run *r, size_t output, ol_block_use use) {
  const ol_port *port = &r->host.segment->outputs.items[output];
  const ol_tensor *target = r->host.table[port->place];
  bool may_stay = target && (ol_mirror_of(target) || port->is_internal);
  if (may_stay && r->sides[use.block->id] & ON_DEVICE && use.block->life.size)
    return copy_on_device(r, use.block, target);
  OL_TRY(bring_to_host(r, use));
  OL_TRY(ol_frame_copy_result(&r->host, output));
  return ol_publish_value(r->host.engine, use.value, target);
}

/* Leaves a result where its tensor says that it is. */
static ol_status deliver(run *r, size_t output) {
  const ol_port *port = &r->host.segment->outputs.items[output];
  const ol_result *result = &r->host.plan->results[output];
  const ol_value *value = r->host.segment->slots.items[port->slot].value;
  if (result->copy_of) return deliver_copy(r, output, (ol_block_use){result->copy_of, value});
  if (!result->block) return NULL;

  ol_block_use use = {result->block, value};
  const ol_tensor *tensor = r->host.table[port->place];
  if (!ol_mirror_of(tensor)) return bring_to_host(r, use);
  return r->sides[result->block->id] == ON_HOST ? ol_publish_value(r->host.engine, value, tensor)
                                                : NULL;
}

static ol_status follow(run *r) {
  OL_TRY(create_internal_outputs(&r->host));
  OL_TRY(ol_frame_begin(&r->host, r->plan->has_host_steps));
  OL_TRY(find_memory(r));
  for (size_t i = 0; i < r->plan->stretches.count; i++) {
    const ol_stretch *stretch = &r->plan->stretches.items[i];
    OL_TRY(stretch->routine ? run_on_device(r, stretch) : run_on_host(r, stretch));
    if (r->has_faulted) return NULL;
  }
  for (size_t i = 0; i < r->host.segment->outputs.count; i++) OL_TRY(deliver(r, i));
  return NULL;
}

static ol_status attempt(ol_plan *plan, const ol_frame *host, bool *has_faulted) {
  run r = {*host, .device = host->engine->device};
  OL_TRY(ol_device_plan_for(plan, host->segment, host->engine, &r.plan));
  ol_status status = follow(&r);
  *has_faulted = r.has_faulted;
  for (size_t i = 0; i < r.allocations.count; i++) ol_device_free(r.device, r.allocations.items[i]);
  for (size_t i = 0; i < r.residents.count; i++) ol_resident_release(r.residents.items[i]);
  ol_arena_release(&r.memory);
  ol_frame_end(&r.host);
  return status;
}

/* Whether the status says that memory ran out. If so, this frees all that the attempt left. */
static bool clears_up_after(ol_status status, const ol_frame *host) {
  if (!status || status->code != ORLOP_OUT_OF_MEMORY) return false;
  for (size_t i = 0; i < host->segment->outputs.count; i++) {
    const ol_port *port = &host->segment->outputs.items[i];
    if (port->is_internal) ol_tensors_release(&host->table[port->place], 1);
  }
  ol_device_trim(host->engine->device);
  return true;
}

/* Memory that was kept from other runs may be what is in the way: a block may be larger than its
 * use, and a driver or library that allocates late cannot ask for the idle ones. */
ol_status ol_execute_on_device(ol_plan *plan, const ol_segment *segment, ol_engine *engine,
                               ol_tensor **table, uint64_t seed, bool *has_faulted) {
  const ol_frame host = {plan, segment, engine, table, seed};
  ol_status status = attempt(plan, &host, has_faulted);
  if (!clears_up_after(status, &host)) return status;
  ol_status_free(status);
  status = attempt(plan, &host, has_faulted);
  clears_up_after(status, &host);
  return status;
}
