<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="opgauge" tests="4" failures="1" errors="0" skipped="1" time="0.745">
  <testsuite name="ai.onnx.Abs" tests="4" failures="1" errors="0" skipped="1" hostname="build-host" timestamp="2026-12-26T10:12:58Z">
    <testcase name="row" classname="ai.onnx.Abs" status="run" result="completed" time="0.000001240">
      <properties>
        <property name="variant" value="absolute"/>
        <property name="reference" value="cpu"/>
        <property name="budget_used" value="0"/>
        <property name="latency_ms" value="0.00123998"/>
        <property name="gb_per_s" value="26.4262"/>
        <property name="roof_share" value="0.140199"/>
        <property name="fastest_baseline" value="numpy"/>
        <property name="native_latency_ms" value="0.00116498"/>
        <property name="native_gb_per_s" value="28.1276"/>
        <property name="speedup" value="0.935655"/>
        <property name="reference_benchmark_cpu_status" value="verified"/>
        <property name="reference_benchmark_cpu_prepare_ms" value="0.292018"/>
        <property name="reference_benchmark_cpu_execute_ms" value="0.11128900000000003"/>
        <property name="reference_benchmark_cpu_materialize_ms" value="0.0020040000000000058"/>
      </properties>
    </testcase>
    <testcase name="matrix" classname="ai.onnx.Abs" status="run" result="completed" time="0.000001057">
      <properties>
        <property name="variant" value="absolute"/>
        <property name="reference" value="cpu"/>
        <property name="budget_used" value="0"/>
        <property name="latency_ms" value="0.00105745"/>
        <property name="gb_per_s" value="15.4939"/>
        <property name="roof_share" value="0.0856758"/>
        <property name="fastest_baseline" value="numpy"/>
        <property name="native_latency_ms" value="0.000932344"/>
        <property name="native_gb_per_s" value="17.5729"/>
        <property name="speedup" value="0.883893"/>
        <property name="reference_benchmark_cpu_status" value="verified"/>
        <property name="reference_benchmark_cpu_prepare_ms" value="0.07184399999999999"/>
        <property name="reference_benchmark_cpu_execute_ms" value="0.019527000000000003"/>
        <property name="reference_benchmark_cpu_materialize_ms" value="0.0017830000000000068"/>
      </properties>
    </testcase>
    <testcase name="odd" classname="ai.onnx.Abs" status="run" result="completed" time="0">
      <properties>
        <property name="variant" value="absolute"/>
        <property name="reference" value="cpu"/>
        <property name="reference_benchmark_cpu_status" value="mismatch"/>
        <property name="reference_benchmark_cpu_prepare_ms" value="0.059281"/>
        <property name="reference_benchmark_cpu_execute_ms" value="0.008576"/>
        <property name="reference_benchmark_cpu_materialize_ms" value="0.0012019999999999947"/>
      </properties>
      <failure message="output 'y': 5 of 7 elements differ; at [0] got -0.6565256, expected 0.6565256; at [1] got -0.58702916, expected 0.58702916; at [3] got -0.47832653, expected 0.47832653" type="wrong">wrong: output 'y': 5 of 7 elements differ; at [0] got -0.6565256, expected 0.6565256; at [1] got -0.58702916, expected 0.58702916; at [3] got -0.47832653, expected 0.47832653&#10;replay: opgauge bench cases/abs.json --filter ai.onnx.Abs.odd --engine faulty.py --baseline numpy --benchmark-reference --max-time 0.01 --seed 7 --draw-seed 313405475</failure>
    </testcase>
    <testcase name="double" classname="ai.onnx.Abs" status="run" result="skipped" time="0">
      <properties>
        <property name="variant" value="absolute"/>
      </properties>
      <skipped message="declined: float32 only"/>
    </testcase>
  </testsuite>
</testsuites>
