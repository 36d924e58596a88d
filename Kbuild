# SPDX-License-Identifier: GPL-2.0-only OR MIT
obj-m := gpulink.o

gpulink-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/kmod/*.c $(src)/kmod/portable/*/*.c)))

# Kernels before 5.18 default to gnu89.
ccflags-y := -I$(src)/include -I$(src)/kmod -I$(obj) -std=gnu11 \
	-D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# The probes run in every build, so that no answer outlives a change of kernel.
filechk_features = $(CONFIG_SHELL) $(src)/kmod/compat/run-probes $(src)/kmod/compat/probes.c \
	$(CC) $(filter-out -Wp$(comma)-M%,$(c_flags))

$(obj)/kernel-features.h: FORCE
	$(call filechk,features)

$(addprefix $(obj)/,$(gpulink-y)): $(obj)/kernel-features.h
clean-files := kernel-features.h
