# shellcheck shell=bash
# Open MPI's settings for a single machine. Sourced.

# Shared memory only, which saves a second of probing for networks.
export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} OMPI_MCA_btl=${OMPI_MCA_btl:-self,sm}
# UCX is not used then, and its memory hooks take another 0.4 s to install.
export UCX_MEM_EVENTS=${UCX_MEM_EVENTS:-n}
# Allow more ranks than cores. Open MPI then makes waiting ranks yield.
export PRTE_MCA_rmaps_default_mapping_policy=${PRTE_MCA_rmaps_default_mapping_policy:-:oversubscribe}
# Unbound, one or two ranks use all cores through threads; bound, they would get one each.
export PRTE_MCA_hwloc_default_binding_policy=${PRTE_MCA_hwloc_default_binding_policy:-none}
if ((EUID == 0)); then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi
