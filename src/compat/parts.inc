/* The lists of the slots that are implemented. OL_PART(x) stands for ol_ort_x_slots. */
OL_PART(status)
