/* The lists of the slots that are implemented. OL_PART(x) stands for ol_ort_x_slots. */
OL_PART(status)
OL_PART(env)
OL_PART(logger)
OL_PART(threading)
OL_PART(allocator)
OL_PART(memory_info)
OL_PART(pairs)
