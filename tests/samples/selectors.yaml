# Device selectors, and what each says of one device.  A unit test holds Usher to these verdicts, and
# an end-to-end test holds the API server and kube-scheduler to them.
driver: gpu.example.com
device:
  attributes:
    type: {string: gpu}
    productName: {string: NVIDIA A100-SXM4-40GB}
    index: {int: 3}
    shared: {bool: false}
    driverVersion: {version: 550.54.15}
    firmware: {version: 1.0.0-rc.2+build.7}
    resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}
  capacity:
    memory: {value: 40Gi}
    ext.example.com/lanes: {value: "16"}
# In the expressions, $A is device.attributes["gpu.example.com"], and $C the same of device.capacity.
matches:
  - "true"
  - device.driver == "gpu.example.com"
  - "device.driver == 'gpu.example.com' // a comment\n  && $A.type == 'gpu'"
  - $A["type"] != "mig"
  - device.attributes["resource.kubernetes.io"].pcieRoot == "pci0000:00"
  - $A.index in [1, 0x3, 5,] && $A.index % 2 == 1 && -$A.index * 2 + 7 == 7 / 4
  - $A.index >= 3 && $A.index <= 3 && $A.index < 4 && $A.index > 2 && $A.type < "h"
  - "!$A.shared"
  - $A.index != "3"
  - has($A.type) && !has($A.profile) && !has(device.attributes["other.example.com"].type)
  - '"type" in $A && !("memory" in $A) && "memory" in $C && !("pcieRoot" in $A)'
  - '"gpu.example.com" in device.attributes && !("ext.example.com" in device.attributes)'
  - $A.?profile.orValue("none") == "none" && $A[?"index"].value() == 3 && !$A.?profile.hasValue()
  - $A.?type.orValue($A.missing) == "gpu"
  - cel.bind(a, $A, cel.bind(i, a.index, i == 3 && a.type == "gpu"))
  - cel.bind(unused, $A.missing, true)
  - "$A.shared ? $A.missing : $A.index == 3"
  - $A.missing == 1 || $A.index == 3
  - $A.productName.startsWith("NVIDIA") && $A.productName.endsWith("40GB")
  - $A.productName.contains("A100") && size($A.type) == 3 && "é".size() == 1 && [1, 2].size() == 2
  - $A.productName.lowerAscii().matches('^.*a100.*$') && $A.type.upperAscii() == "GPU"
  - $A.productName.matches(r"(?i)^nvidia\s(a|h)\d{3}-(?:sxm[0-9])?\-[^-]+$")
  - "'\\x41\\101\\u0041\\n' == '''AAA\n'''"
  - $C.memory.compareTo(quantity("40Gi")) >= 0 && $C.memory == quantity("40960Mi")
  - $C.memory.isGreaterThan(quantity("40G")) && $C.memory.isLessThan(quantity("43G"))
  - device.capacity["ext.example.com"].lanes.asInteger() == 16
  - $A.driverVersion.isGreaterThan(semver("550.9.100")) && $A.driverVersion.minor() == 54
  - $A.driverVersion.major() == 550 && $A.driverVersion.patch() == 15
  - $A.firmware == semver("1.0.0-rc.2") && $A.firmware.compareTo(semver("1.0.0")) == -1
  - $A.firmware.isLessThan(semver("1.0.0-rc.10")) && $A.firmware.isLessThan(semver("1.0.0-rc.a"))
  - $A.firmware.isGreaterThan(semver("1.0.0-rc")) && $A.firmware.isGreaterThan(semver("1.0.0-beta"))
  - $A.index == 3 || [1].exists(x, x == 2)
misses:
  - "false"
  - device.driver == "other.example.com" && device.attributes["other.example.com"].type == "gpu"
  - $A.missing == 1 && $A.index == 4
  - $A.index == "3"
  - $A.index in []
  - $A.productName.matches("^A100")
  - $A.productName.matches("A100\\.SXM4")
  - $A.type.endsWith("a gpu")
  - $C.memory.isGreaterThan(quantity("40Gi"))
  - $A.driverVersion.isLessThan(semver("550.54.15"))
  - "[1].exists(x, x == 1) && $A.shared"
fails:
  - $A.missing == 1
  - $A.memory == 1
  - device.attributes["other.example.com"].type == "gpu"
  - $A.missing == 1 || $A.index == 4
  - $A.type
  - $A.type > 3
  - $A.index.startsWith("3")
  - $A.index / 0 == 1
  - $A.index + 9223372036854775807 > 0
  - $A.?profile.value() == "1g"
  - $C.memory.isLessThan(quantity($A.type))
  - $A.firmware.isLessThan(semver("1.0"))
# Valid, and true of the device, but outside Usher's subset.
unknown:
  - '["gpu", "mig"].exists(t, $A.type == t)'
  - $A.index < 3.5 && $A.index < 4u
  - $A.productName.split(" ")[0] == "NVIDIA"
  - dyn($A.index) == 3
  - "{'gpu': true}[$A.type]"
  - $A.productName.matches("\\bA100\\b")
  - $A.productName.matches("(A1|0)+-")
  - $A.productName.matches("A.{12}B$")
  - $A.type + "s" == "gpus"
  - $A.missing == 1 || string($A.index) == "3"
  - "string($A.index) == '3' ? true : false"
# The API server refuses these too.
invalid:
  - {text: "", cause: expected a value at the end}
  - {text: "device.driver = 'a'", cause: "a character that CEL does not have, at character 15"}
  - {text: "device.driver == 'a", cause: "a string that does not end, at character 18"}
  - {text: "device.driver == '\\q'", cause: an invalid escape}
  - {text: "device.driver == 'a' and true", cause: expected an operator at character 22}
  - {text: "(true", cause: 'expected ")" at the end'}
  - {text: "true ? true", cause: 'expected ":" at the end'}
  - {text: "device.", cause: expected a name at the end}
  - {text: device.driver == nvidia, cause: nvidia is not defined}
  - {text: "cel.bind(a, a, true)", cause: a is not defined}
  - {text: "device.attribute['a'].b", cause: device has no field attribute}
  - {text: device.driver, cause: not true or false}
  - {text: "1", cause: not true or false}
