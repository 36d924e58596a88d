// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* amdgpu's binary table. */
#include "fuzz.h"
#include "portable/amdgpu/metrics.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct gl_metrics metrics;
	int ret = gl_metrics_parse(&metrics, data, size);

	require(!ret || ret == -EBADMSG || ret == -EPROTONOSUPPORT);
	for (unsigned int i = 0; i < GL_METRICS; i++) {
		if (metrics.values[i] == GL_ABSENT)
			continue;
		require(!ret);
		require(i < GL_METRIC_STATUS || i >= GL_METRIC_STATUS + GL_XGMI_PORTS ||
			metrics.values[i] <= GL_XGMI_HIDDEN);
	}
	return 0;
}
