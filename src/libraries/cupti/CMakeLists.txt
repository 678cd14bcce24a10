add_library(transom-cupti OBJECT cupti.cpp)
target_link_libraries(transom-cupti PUBLIC transom-maths)

# The headers are CUDA 12's, which have the interfaces that 13 dropped. These are what it added.
set(added ActivityDisable_v2 ActivityEnable_v2 ActivityEnableAndDump_v2 ActivityEnableCudaEventDeviceTimestamps
    ActivityGetAttribute_v2 ActivityGetEnabledKinds ActivityGetStructSize ActivityRegisterCallbacks_v2
    ActivitySetAttribute_v2 GetEnabledCallbacks IsTracingSessionRunning ProfilerHostGetMetricsInSinglePassSet
    ProfilerHostGetSinglePassSets Subscribe_v2)
list(TRANSFORM added PREPEND cupti)
transom_add_maths_library(cupti SOVERSIONS 12 13 OBJECTS transom-cupti EXTRA_NAMES ${added}
  HEADERS cupti_activity.h cupti_callbacks.h cupti_events.h cupti_metrics.h cupti_pcsampling.h cupti_pmsampling.h
          cupti_profiler_host.h cupti_profiler_target.h cupti_range_profiler.h cupti_result.h cupti_sass_metrics.h
          cupti_target.h cupti_version.h)
