#include "ops/image/decoder/decoder.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common.h"

typedef enum { RGB, BGR, GRAYSCALE } pixel_format;

typedef struct {
  const char *name;
  const char *signature;
  size_t offset;
  ol_decode_fn *decode; /* NULL for a format that is only recognised */
} file_format;

static const file_format formats[] = {
    {"JPEG", "\xff\xd8\xff", 0, ol_decode_jpeg},
    {"PNG", "\x89PNG", 0, ol_decode_png},
    {"BMP", "BM", 0, ol_decode_bmp},
    {"PNM", "P", 0, ol_decode_pnm},
    {"JPEG 2000", "jP  ", 4},
    {"JPEG 2000", "\xff\x4f\xff\x51"},
    {"TIFF", "II*"},
    {"TIFF", "II+"},
    {"TIFF", "MM"},
    {"WebP", "WEBP", 8},
    {"GIF", "GIF8"},
    {"HEIF or AVIF", "ftyp", 4},
};

ol_status ol_picture_check_size(int64_t rows, int64_t columns) {
  if (rows > OL_MOST_DECODED_PIXELS / columns) {
    return OL_BAD_INPUT("the image has %" PRId64 " by %" PRId64 " pixels, and the limit is %" PRId64
                        " in all",
                        columns, rows, OL_MOST_DECODED_PIXELS);
  }
  return NULL;
}

ol_status ol_picture_start(ol_picture *picture, int64_t rows, int64_t columns) {
  OL_TRY(ol_picture_check_size(rows, columns));
  return ol_tensor_create(&(ol_type){ORLOP_UINT8, 3, {rows, columns, 3}}, &picture->pixels);
}

static ol_status decode(const uint8_t *file, size_t size, ol_picture *picture) {
  for (const file_format *format = formats; format < formats + OL_COUNT(formats); format++) {
    size_t length = strlen(format->signature);
    if (size < format->offset + length ||
        memcmp(file + format->offset, format->signature, length) != 0)
      continue;
    if (format->decode) return format->decode(file, size, picture);
    return ol_error(ORLOP_UNSUPPORTED,
                    "the image is %s, but Orlop decodes only JPEG, PNG, BMP and PNM", format->name);
  }
  return NULL;
}

static void swap_red_and_blue(ol_tensor *image) {
  uint8_t *pixel = image->data;
  for (size_t left = ol_type_span(&image->type, 0, 2); left; left--, pixel += 3) {
    uint8_t red = pixel[0];
    pixel[0] = pixel[2];
    pixel[2] = red;
  }
}

/* The luma of ITU-R BT.601, in 16-bit fixed point. */
static ol_status to_grayscale(const ol_tensor *image, ol_tensor **gray) {
  ol_type type = image->type;
  type.dims[2] = 1;
  OL_TRY(ol_tensor_create(&type, gray));
  const uint8_t *pixel = image->data;
  uint8_t *luma = (*gray)->data;
  for (size_t left = ol_type_count(&type); left; left--, pixel += 3) {
    *luma++ = (uint8_t)((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 32768) >> 16);
  }
  return NULL;
}

static void decoder_parse(ol_attr_reader *reader, void *params) {
  static const char *const names[] = {"RGB", "BGR", "Grayscale", NULL};
  *(pixel_format *)params = (pixel_format)ol_attr_choice(reader, "pixel_format", names);
}

static ol_status decoder_types(ol_infer *c) {
  int64_t channels = *(const pixel_format *)c->params == GRAYSCALE ? 1 : 3;
  c->out[0] = (ol_type){ORLOP_UINT8, 3, {OL_UNKNOWN, OL_UNKNOWN, channels}};
  return NULL;
}

/* The standard asks for an empty image in place of one that cannot be decoded. */
static ol_status deliver(const ol_picture *picture, pixel_format format, ol_tensor **image) {
  if (!picture->complete) {
    return ol_tensor_create(&(ol_type){ORLOP_UINT8, 3, {0, 0, format == GRAYSCALE ? 1 : 3}}, image);
  }
  if (format == GRAYSCALE) return to_grayscale(picture->pixels, image);
  if (format == BGR) swap_red_and_blue(picture->pixels);
  *image = ol_tensor_retain(picture->pixels);
  return NULL;
}

static ol_status decoder_evaluate(ol_call *c) {
  const ol_tensor *file = c->in[0];
  OL_TRY(ol_check_vector("encoded_stream", &file->type, OL_UNKNOWN));
  ol_picture picture = {0};
  ol_status status = decode(file->data, ol_type_count(&file->type), &picture);
  if (!status) status = deliver(&picture, *(const pixel_format *)c->params, &c->out[0]);
  ol_tensor_release(picture.pixels);
  return status;
}

const ol_op ol_op_image_decoder = {
    .name = "ImageDecoder",
    .since = 20,
    .inputs = OL_INPUTS({"encoded_stream", OL_BIT(ORLOP_UINT8)}),
    .params_size = sizeof(pixel_format),
    .parse = decoder_parse,
    .types = decoder_types,
    .evaluate = decoder_evaluate,
};
