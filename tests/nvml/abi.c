// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compiles only if what the reader declares agrees with NVIDIA's nvml.h. */
#include <nvml.h>

#include "nvml-abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define CONSTANT(name) SAME(NV_##name, NVML_##name)
#define SIZE(ours, theirs)                  \
	SAME(sizeof(ours), sizeof(theirs)); \
	SAME(_Alignof(ours), _Alignof(theirs))

#define OF(type, member) (((type *)0)->member)
#define PLACE(ours, member, theirs, their_member)                     \
	SAME(offsetof(ours, member), offsetof(theirs, their_member)); \
	SAME(sizeof(OF(ours, member)), sizeof(OF(theirs, their_member)))
#define MEMBER(ours, member, theirs, their_member)                                     \
	PLACE(ours, member, theirs, their_member);                                     \
	_Static_assert(__builtin_types_compatible_p(typeof(OF(ours, member)),          \
						    typeof(OF(theirs, their_member))), \
		       #ours " " #member)

CONSTANT(SUCCESS);
CONSTANT(ERROR_UNINITIALIZED);
CONSTANT(ERROR_INVALID_ARGUMENT);
CONSTANT(ERROR_NOT_SUPPORTED);
CONSTANT(ERROR_NO_PERMISSION);
CONSTANT(ERROR_NOT_FOUND);
CONSTANT(ERROR_DRIVER_NOT_LOADED);
CONSTANT(ERROR_TIMEOUT);
CONSTANT(ERROR_LIBRARY_NOT_FOUND);
CONSTANT(ERROR_FUNCTION_NOT_FOUND);
CONSTANT(ERROR_GPU_IS_LOST);
CONSTANT(ERROR_RESET_REQUIRED);
CONSTANT(ERROR_OPERATING_SYSTEM);
CONSTANT(ERROR_LIB_RM_VERSION_MISMATCH);
CONSTANT(ERROR_MEMORY);
CONSTANT(ERROR_NO_DATA);
CONSTANT(ERROR_ARGUMENT_VERSION_MISMATCH);
CONSTANT(ERROR_DEPRECATED);
CONSTANT(ERROR_NOT_READY);
CONSTANT(ERROR_GPU_NOT_FOUND);
CONSTANT(SYSTEM_DRIVER_VERSION_BUFFER_SIZE);
CONSTANT(DEVICE_MIG_ENABLE);
CONSTANT(FEATURE_DISABLED);
CONSTANT(FEATURE_ENABLED);
CONSTANT(DEVICE_ARCH_PASCAL);
CONSTANT(DEVICE_ARCH_VOLTA);
CONSTANT(DEVICE_ARCH_TURING);
CONSTANT(DEVICE_ARCH_AMPERE);
CONSTANT(DEVICE_ARCH_HOPPER);
CONSTANT(DEVICE_ARCH_BLACKWELL);
CONSTANT(NVLINK_VERSION_1_0);
CONSTANT(NVLINK_VERSION_2_0);
CONSTANT(NVLINK_VERSION_2_2);
CONSTANT(NVLINK_VERSION_3_0);
CONSTANT(NVLINK_VERSION_3_1);
CONSTANT(NVLINK_VERSION_4_0);
CONSTANT(NVLINK_VERSION_5_0);
CONSTANT(NVLINK_STATE_INACTIVE);
CONSTANT(NVLINK_STATE_ACTIVE);
CONSTANT(NVLINK_STATE_SLEEP);
CONSTANT(NVLINK_DEVICE_TYPE_GPU);
CONSTANT(NVLINK_DEVICE_TYPE_IBMNPU);
CONSTANT(NVLINK_DEVICE_TYPE_SWITCH);
CONSTANT(NVLINK_ERROR_DL_REPLAY);
CONSTANT(NVLINK_ERROR_DL_RECOVERY);
CONSTANT(NVLINK_ERROR_DL_CRC_FLIT);
CONSTANT(NVLINK_ERROR_DL_CRC_DATA);
CONSTANT(NVLINK_ERROR_DL_ECC_DATA);
CONSTANT(NVLINK_BER_MANTISSA_SHIFT);
CONSTANT(NVLINK_BER_MANTISSA_WIDTH);
CONSTANT(NVLINK_BER_EXP_SHIFT);
CONSTANT(NVLINK_BER_EXP_WIDTH);
CONSTANT(VALUE_TYPE_DOUBLE);
CONSTANT(VALUE_TYPE_UNSIGNED_INT);
CONSTANT(VALUE_TYPE_UNSIGNED_LONG);
CONSTANT(VALUE_TYPE_UNSIGNED_LONG_LONG);
CONSTANT(VALUE_TYPE_SIGNED_LONG_LONG);
CONSTANT(VALUE_TYPE_SIGNED_INT);
CONSTANT(VALUE_TYPE_UNSIGNED_SHORT);
CONSTANT(FI_DEV_NVLINK_SPEED_MBPS_COMMON);
CONSTANT(FI_DEV_NVLINK_LINK_COUNT);
CONSTANT(FI_DEV_PCIE_REPLAY_COUNTER);
CONSTANT(FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER);
CONSTANT(FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
CONSTANT(FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
CONSTANT(FI_DEV_NVLINK_REMOTE_NVLINK_ID);
CONSTANT(FI_DEV_NVLINK_ERROR_DL_REPLAY);
CONSTANT(FI_DEV_NVLINK_ERROR_DL_RECOVERY);
CONSTANT(FI_DEV_NVLINK_ERROR_DL_CRC);
CONSTANT(FI_DEV_NVLINK_GET_SPEED);
CONSTANT(FI_DEV_NVLINK_GET_STATE);
CONSTANT(FI_DEV_PCIE_L0_TO_RECOVERY_COUNTER);
CONSTANT(FI_DEV_C2C_LINK_COUNT);
CONSTANT(FI_DEV_C2C_LINK_GET_STATUS);
CONSTANT(FI_DEV_C2C_LINK_GET_MAX_BW);
CONSTANT(FI_DEV_PCIE_COUNT_NAKS_RECEIVED);
CONSTANT(FI_DEV_PCIE_COUNT_NAKS_SENT);
CONSTANT(FI_DEV_NVLINK_COUNT_XMIT_PACKETS);
CONSTANT(FI_DEV_NVLINK_COUNT_XMIT_BYTES);
CONSTANT(FI_DEV_NVLINK_COUNT_RCV_PACKETS);
CONSTANT(FI_DEV_NVLINK_COUNT_RCV_BYTES);
CONSTANT(FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_RCV_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_XMIT_DISCARDS);
CONSTANT(FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
CONSTANT(FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS);
CONSTANT(FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_EFFECTIVE_BER);
CONSTANT(FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);
CONSTANT(FI_DEV_NVLINK_COUNT_SYMBOL_BER);
CONSTANT(FI_DEV_GET_GPU_RECOVERY_ACTION);
CONSTANT(GPU_RECOVERY_ACTION_NONE);
CONSTANT(GPU_RECOVERY_ACTION_DRAIN_P2P);
CONSTANT(FI_DEV_C2C_LINK_ERROR_INTR);
CONSTANT(FI_DEV_C2C_LINK_ERROR_REPLAY);
CONSTANT(FI_DEV_C2C_LINK_ERROR_REPLAY_B2B);
CONSTANT(FI_DEV_NVLINK_COUNT_FEC_HISTORY_0);
CONSTANT(FI_DEV_NVLINK_COUNT_RAW_BER_V2);
CONSTANT(GPU_FABRIC_STATE_NOT_SUPPORTED);
CONSTANT(GPU_FABRIC_STATE_NOT_STARTED);
CONSTANT(GPU_FABRIC_STATE_IN_PROGRESS);
CONSTANT(GPU_FABRIC_STATE_COMPLETED);
CONSTANT(GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY);
CONSTANT(GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW);
CONSTANT(GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_ROUTE_RECOVERY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_ROUTE_RECOVERY_TRUE);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_ROUTE_UNHEALTHY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_ACCESS_TIMEOUT_RECOVERY);
CONSTANT(GPU_FABRIC_HEALTH_MASK_ACCESS_TIMEOUT_RECOVERY_TRUE);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_INCORRECT_CONFIGURATION);
CONSTANT(GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE);
CONSTANT(GPU_FABRIC_HEALTH_MASK_SHIFT_PARTITION_ASSIGNED);
CONSTANT(GPU_FABRIC_HEALTH_MASK_WIDTH_PARTITION_ASSIGNED);
CONSTANT(GPU_FABRIC_HEALTH_MASK_PARTITION_ASSIGNED_FALSE);
CONSTANT(P2P_CAPS_INDEX_READ);
CONSTANT(P2P_CAPS_INDEX_WRITE);
CONSTANT(P2P_STATUS_OK);

/* CUDA 13.2's header knows nothing of Rubin yet. */
#ifdef NVML_DEVICE_ARCH_RUBIN
CONSTANT(DEVICE_ARCH_RUBIN);
CONSTANT(NVLINK_VERSION_6_0);
CONSTANT(GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN);
#endif

#define FEC_BIN(bin) \
	SAME(NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_0 + bin, NVML_FI_DEV_NVLINK_COUNT_FEC_HISTORY_##bin)
FEC_BIN(1);
FEC_BIN(2);
FEC_BIN(3);
FEC_BIN(4);
FEC_BIN(5);
FEC_BIN(6);
FEC_BIN(7);
FEC_BIN(8);
FEC_BIN(9);
FEC_BIN(10);
FEC_BIN(11);
FEC_BIN(12);
FEC_BIN(13);
FEC_BIN(14);
FEC_BIN(15);

SAME(NV_FABRIC_INFO_V2, nvmlGpuFabricInfo_v2);
SAME(NV_FABRIC_INFO_V3, nvmlGpuFabricInfo_v3);
SAME(NV_PLATFORM_INFO_V1, nvmlPlatformInfo_v1);
SAME(NV_PLATFORM_INFO_V2, nvmlPlatformInfo_v2);
SAME(NV_BANDWIDTH_MODE_V1, nvmlNvlinkGetBwMode_v1);

SIZE(struct nv_pci_info, nvmlPciInfo_t);
MEMBER(struct nv_pci_info, short_bus_id, nvmlPciInfo_t, busIdLegacy);
MEMBER(struct nv_pci_info, domain, nvmlPciInfo_t, domain);
MEMBER(struct nv_pci_info, bus, nvmlPciInfo_t, bus);
MEMBER(struct nv_pci_info, slot, nvmlPciInfo_t, device);
MEMBER(struct nv_pci_info, ids, nvmlPciInfo_t, pciDeviceId);
MEMBER(struct nv_pci_info, subsystem_ids, nvmlPciInfo_t, pciSubSystemId);
MEMBER(struct nv_pci_info, bus_id, nvmlPciInfo_t, busId);

SIZE(union nv_value, nvmlValue_t);
MEMBER(union nv_value, real, nvmlValue_t, dVal);
MEMBER(union nv_value, s32, nvmlValue_t, siVal);
MEMBER(union nv_value, u32, nvmlValue_t, uiVal);
MEMBER(union nv_value, ulong, nvmlValue_t, ulVal);
MEMBER(union nv_value, u64, nvmlValue_t, ullVal);
MEMBER(union nv_value, s64, nvmlValue_t, sllVal);
MEMBER(union nv_value, u16, nvmlValue_t, usVal);

SIZE(struct nv_field, nvmlFieldValue_t);
MEMBER(struct nv_field, id, nvmlFieldValue_t, fieldId);
MEMBER(struct nv_field, scope, nvmlFieldValue_t, scopeId);
MEMBER(struct nv_field, timestamp, nvmlFieldValue_t, timestamp);
MEMBER(struct nv_field, latency, nvmlFieldValue_t, latencyUsec);
MEMBER(struct nv_field, type, nvmlFieldValue_t, valueType);
MEMBER(struct nv_field, result, nvmlFieldValue_t, nvmlReturn);
PLACE(struct nv_field, value, nvmlFieldValue_t, value);

SIZE(struct nv_fabric_info_v1, nvmlGpuFabricInfo_t);
MEMBER(struct nv_fabric_info_v1, cluster_uuid, nvmlGpuFabricInfo_t, clusterUuid);
MEMBER(struct nv_fabric_info_v1, status, nvmlGpuFabricInfo_t, status);
MEMBER(struct nv_fabric_info_v1, clique, nvmlGpuFabricInfo_t, cliqueId);
MEMBER(struct nv_fabric_info_v1, state, nvmlGpuFabricInfo_t, state);

SIZE(struct nv_fabric_info, nvmlGpuFabricInfo_v3_t);
MEMBER(struct nv_fabric_info, version, nvmlGpuFabricInfo_v3_t, version);
MEMBER(struct nv_fabric_info, cluster_uuid, nvmlGpuFabricInfo_v3_t, clusterUuid);
MEMBER(struct nv_fabric_info, status, nvmlGpuFabricInfo_v3_t, status);
MEMBER(struct nv_fabric_info, clique, nvmlGpuFabricInfo_v3_t, cliqueId);
MEMBER(struct nv_fabric_info, state, nvmlGpuFabricInfo_v3_t, state);
MEMBER(struct nv_fabric_info, health_mask, nvmlGpuFabricInfo_v3_t, healthMask);
MEMBER(struct nv_fabric_info, health_summary, nvmlGpuFabricInfo_v3_t, healthSummary);

MEMBER(struct nv_fabric_info, version, nvmlGpuFabricInfo_v2_t, version);
MEMBER(struct nv_fabric_info, cluster_uuid, nvmlGpuFabricInfo_v2_t, clusterUuid);
MEMBER(struct nv_fabric_info, status, nvmlGpuFabricInfo_v2_t, status);
MEMBER(struct nv_fabric_info, clique, nvmlGpuFabricInfo_v2_t, cliqueId);
MEMBER(struct nv_fabric_info, state, nvmlGpuFabricInfo_v2_t, state);
MEMBER(struct nv_fabric_info, health_mask, nvmlGpuFabricInfo_v2_t, healthMask);

SIZE(struct nv_platform_info, nvmlPlatformInfo_v2_t);
MEMBER(struct nv_platform_info, version, nvmlPlatformInfo_v2_t, version);
MEMBER(struct nv_platform_info, guid, nvmlPlatformInfo_v2_t, ibGuid);
MEMBER(struct nv_platform_info, chassis_serial, nvmlPlatformInfo_v2_t, chassisSerialNumber);
MEMBER(struct nv_platform_info, slot, nvmlPlatformInfo_v2_t, slotNumber);
MEMBER(struct nv_platform_info, tray, nvmlPlatformInfo_v2_t, trayIndex);
MEMBER(struct nv_platform_info, host, nvmlPlatformInfo_v2_t, hostId);
MEMBER(struct nv_platform_info, peer_type, nvmlPlatformInfo_v2_t, peerType);
MEMBER(struct nv_platform_info, module, nvmlPlatformInfo_v2_t, moduleId);

SIZE(struct nv_platform_info, nvmlPlatformInfo_v1_t);
MEMBER(struct nv_platform_info, version, nvmlPlatformInfo_v1_t, version);
MEMBER(struct nv_platform_info, chassis_serial, nvmlPlatformInfo_v1_t, rackGuid);
MEMBER(struct nv_platform_info, slot, nvmlPlatformInfo_v1_t, chassisPhysicalSlotNumber);
MEMBER(struct nv_platform_info, tray, nvmlPlatformInfo_v1_t, computeSlotIndex);

SIZE(struct nv_bandwidth_mode, nvmlNvlinkGetBwMode_v1_t);
MEMBER(struct nv_bandwidth_mode, version, nvmlNvlinkGetBwMode_v1_t, version);
MEMBER(struct nv_bandwidth_mode, is_best, nvmlNvlinkGetBwMode_v1_t, bIsBest);
MEMBER(struct nv_bandwidth_mode, mode, nvmlNvlinkGetBwMode_v1_t, bwMode);

SIZE(struct nv_utilization, nvmlUtilization_t);
MEMBER(struct nv_utilization, gpu, nvmlUtilization_t, gpu);
MEMBER(struct nv_utilization, memory, nvmlUtilization_t, memory);

/*
 * The reader's signatures, with NVIDIA's structures in place of those checked
 * above. A tag cannot stand for a typedef, so "struct" goes too.
 */
#define struct
#define nv_device nvmlDevice
#define nv_pci_info nvmlPciInfo_t
#define nv_field nvmlFieldValue_t
#define nv_fabric_info_v1 nvmlGpuFabricInfo_t
#define nv_fabric_info nvmlGpuFabricInfoV_t
#define nv_platform_info nvmlPlatformInfo_t
#define nv_bandwidth_mode nvmlNvlinkGetBwMode_t
#define nv_utilization nvmlUtilization_t
typedef typeof(*(nvmlDevice_t)0) nvmlDevice;

#define SIGNATURE(name, ...) \
	_Static_assert(__builtin_types_compatible_p(typeof(nvml##name), u32(__VA_ARGS__)), #name);
NV_FUNCTIONS(SIGNATURE)
