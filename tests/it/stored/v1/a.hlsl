#include "value.h"
float4 main() : SV_Target { float2 cut = float3(1, 2, 3); return VALUE; }
