// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "portable/sampler/sampler.h"

#define ENTRY(id, reader) &(reader),

const struct gl_reader *const gl_portable_readers[] = { GL_PORTABLE_READERS(ENTRY) NULL };
