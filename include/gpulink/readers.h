/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_READERS_H
#define GPULINK_READERS_H

#include <gpulink/report.h>

/* The readers that the module runs, and a probe in its place: the id and the struct gl_reader. */
#define GL_PORTABLE_READERS(ROW)  \
	ROW(PCIE, gl_pcie_reader) \
	ROW(AMDGPU, gl_amdgpu_reader)

/* A bit for each id. Unlike gl_portable_readers[], it does not link the readers into a program. */
#define GL_READER_BIT(id, reader) BIT(GPULINK_READER_##id) |
#define GL_PORTABLE_READER_MASK (GL_PORTABLE_READERS(GL_READER_BIT) 0)

#endif
