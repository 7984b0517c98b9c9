// Registers a library of custom operators, runs a model that needs it, and unloads it. The library
// may be one for Orlop, such as examples/snake_plugin.c, or one that was built for ONNX Runtime.
using System.Diagnostics;
using Orlop;

if (args is not [string library, string model])
{
    Console.Error.WriteLine("usage: CustomOperator LIBRARY MODEL");
    return 2;
}

InferenceSession session;
using (var options = new SessionOptions())
{
    options.RegisterCustomOpLibrary(library);
    session = new InferenceSession(model, options);
}
using (session)
{
    Console.WriteLine($"loaded while a session needs it: {IsLoaded()}");
    List<NamedOnnxValue> inputs =
        [.. session.InputMetadata.Select(input => Ramp(input.Key, input.Value.Dimensions))];
    using var outputs = session.Run(inputs);
    foreach (DisposableNamedOnnxValue output in outputs)
    {
        var numbers = output.AsTensor<float>().Select(y => FormattableString.Invariant($"{y}"));
        Console.WriteLine($"{output.Name}: {string.Join(" ", numbers)}");
    }
}
Console.WriteLine($"loaded afterwards: {IsLoaded()}");

try
{
    using var without = new InferenceSession(model);
    Console.WriteLine("the model does not need the library");
}
catch (OnnxRuntimeException error)
{
    Console.WriteLine($"without it: {error.Message}");
}
return 0;

bool IsLoaded()
{
    using var process = Process.GetCurrentProcess();
    string name = Path.GetFileName(library);
    return process.Modules.Cast<ProcessModule>().Any(module => module.ModuleName.StartsWith(name));
}

// A tensor of 1, 2, 3 and so on, with 1 for each dimension that is free.
static NamedOnnxValue Ramp(string name, int[] declared)
{
    int[] shape = [.. declared.Select(size => size < 0 ? 1 : size)];
    int count = shape.Aggregate(1, (product, size) => product * size);
    float[] elements = [.. Enumerable.Range(1, count).Select(i => (float)i)];
    return NamedOnnxValue.CreateFromTensor(name, new DenseTensor<float>(elements, shape));
}
