using System.IO.Compression;
using static Orlop.Tests.Assert;
using static Orlop.Tests.Inference.InferenceFixtures;

namespace Orlop.Tests.Inference;

internal static class SessionTests
{
    [Test]
    public static void LoadsFromEachSource()
    {
        byte[] bytes = File.ReadAllBytes(Model);
        var zipped = new MemoryStream();
        using (var zip = new GZipStream(zipped, CompressionMode.Compress, leaveOpen: true))
        {
            zip.Write(bytes);
        }
        zipped.Position = 0;
        InferenceSession[] sessions =
        [
            new(Model),
            new(Model, new PrePackedWeightsContainer()),
            new(bytes),
            new(bytes.AsSpan()),
            new(new ReadOnlyMemory<byte>(bytes)),
            new(new MemoryStream([1, 2, 3, .. bytes]) { Position = 3 }),
            new(new GZipStream(zipped, CompressionMode.Decompress)),
        ];
        Array.Clear(bytes);
        foreach (InferenceSession session in sessions)
        {
            Check("y", session);
            session.Dispose();
        }
    }

    [Test]
    public static void LoadsAStreamThatNoArrayCouldHold()
    {
        using var padded = new PaddedStream(
            File.ReadAllBytes(PathOf("large.head")),
            File.ReadAllBytes(PathOf("large.tail")));
        using var session = new InferenceSession(padded);
        Check("y", session);
    }

    [Test]
    public static void BadModelsAreErrors()
    {
        Fails(ErrorCode.NoSuchFile, () => new InferenceSession("absent.onnx"), "absent.onnx");
        Fails(ErrorCode.InvalidProtobuf, () => new InferenceSession(new byte[] { 255, 255, 255 }));
        Assert.Throws<OnnxRuntimeException>(() => new InferenceSession(new MemoryStream()));
        Assert.Throws<OnnxRuntimeException>(
            () => new InferenceSession(PathOf("snake.onnx")), "Snake");
    }

    [Test]
    public static void DescribesTheModel()
    {
        using var session = new InferenceSession(Model);
        Assert.Sequence(["x"], session.InputNames);
        Assert.Sequence(["y"], session.OutputNames);
        Assert.Sequence(["bias"], session.OverridableInitializerMetadata.Keys);
        NodeMetadata x = session.InputMetadata["x"];
        Assert.Sequence([-1, 4], x.Dimensions);
        Assert.Sequence(["batch", ""], x.SymbolicDimensions);
        Assert.Equal(typeof(float), x.ElementType);
        Fails(ErrorCode.Fail, () => x.AsMapMetadata());

        ModelMetadata about = session.ModelMetadata;
        Assert.Equal(
            ("maker", "graph", "org.example", 7L),
            (about.ProducerName, about.GraphName, about.Domain, about.Version));
        Assert.Equal(("of the model", "of the graph"), (about.Description, about.GraphDescription));
        Assert.Equal("groß", about.CustomMetadataMap["größe"]);
    }

    [Test]
    public static void GivesAnyValueByName()
    {
        using var session = new InferenceSession(Model);
        Assert.Sequence([-1, 5], session.GetValueMetadata()["hidden"].Dimensions);
        Assert.Sequence(["fc1.weight", "fc2.weight"], session.GetValueMetadata("fc*").Keys);
        using var results = session.Run(Feed(), ["hidden", "y"]);
        Assert.Sequence(["hidden", "y"], results.Select(result => result.Name));
        Assert.Near(Expected("hidden"), results[0].AsTensor<float>().ToArray());

        var hidden = NamedOnnxValue.CreateFromTensor("hidden", results[0].AsTensor<float>());
        using var rest = session.Run([hidden]);
        Assert.Near(Expected("y"), rest[0].AsTensor<float>().ToArray());
    }

    [Test]
    public static void FeedsAnOverridableInitializer()
    {
        using var session = new InferenceSession(Model);
        using OrtValue x = XValue();
        using var bias = OrtValue.CreateTensorValueFromMemory(Expected("other bias"), [3]);
        var feeds = new Dictionary<string, OrtValue> { ["x"] = x, ["bias"] = bias };
        using var results = session.Run(new RunOptions(), feeds, session.OutputNames);
        Assert.Near(Expected("y with other bias"), results[0].GetTensorDataAsSpan<float>());
    }

    [Test]
    public static void FillsPreallocatedOutputs()
    {
        using var session = new InferenceSession(Model);
        var y = new DenseTensor<float>([2, 3]);
        NamedOnnxValue[] named = [NamedOnnxValue.CreateFromTensor("y", y)];
        using var fixedX = FixedBufferOnnxValue.CreateFromTensor(X());
        using var fixedY = FixedBufferOnnxValue.CreateFromTensor(y);
        using OrtValue x = XValue();
        using var value = OrtValue.CreateTensorValueFromMemory(
            OrtMemoryInfo.DefaultInstance, y.Buffer, [2, 3]);
        Action[] runs =
        [
            () => session.Run(Feed(), named),
            () => session.Run(Feed(), ["y"], [fixedY]),
            () => session.Run(["x"], [fixedX], named),
            () => session.Run(["x"], [fixedX], ["y"], [fixedY]),
            () => session.Run(null, ["x"], [x], ["y"], [value]),
            () => session.RunAsync(null, ["x"], [x], ["y"], [value]).Wait(),
        ];
        foreach (Action run in runs)
        {
            y.Fill(float.NaN);
            run();
            Assert.Near(Expected("y"), y.Buffer.Span);
        }
    }

    [Test]
    public static void BadRunsAreErrors()
    {
        using var session = new InferenceSession(Model);
        using OrtValue x = XValue();
        using var small = OrtValue.CreateTensorValueFromMemory(new float[3], [1, 3]);
        using var ints = OrtValue.CreateTensorValueFromMemory(new int[8], [2, 4]);
        const ErrorCode Bad = ErrorCode.InvalidArgument;
        Fails(Bad, () => session.Run(null, ["wrong"], [x], ["y"]), "wrong");
        Fails(Bad, () => session.Run(null, ["x"], [x], ["wrong"]), "wrong");
        Fails(Bad, () => session.Run(null, ["x"], [x], ["y\0"]), "zero");
        Fails(Bad, () => session.Run(null, ["x"], [x], []), "output");
        Fails(Bad, () => session.Run(null, ["x"], [ints], ["y"]), "int32");
        Fails(Bad, () => session.Run(null, ["x"], [small], ["y"]));
        Fails(Bad, () => session.Run(null, ["x"], [null!], ["y"]), "null");
        Fails(Bad, () => session.Run(null, ["x"], [x], ["y"], [small]), "Float[2, 3]");
        Assert.Throws<ArgumentException>(() => session.Run(null, ["x", "bias"], [x], ["y"]));
        Assert.Throws<ArgumentException>(() => session.Run(null, ["x"], [x], ["y"], [x, x]));
        Check("y", session);
    }

    [Test]
    public static void ANullArgumentIsNamed()
    {
        using var session = new InferenceSession(Model);
        using OrtIoBinding binding = session.CreateIoBinding();
        using OrtValue x = XValue();
        (string, Action)[] calls =
        [
            ("inputs", () => session.Run(null, (Dictionary<string, OrtValue>)null!, ["y"])),
            ("ioBinding", () => session.RunWithBinding(null, null!)),
            ("name", () => binding.BindInput(null!, x)),
            ("ortValue", () => binding.BindOutput("y", (OrtValue)null!)),
            ("values", () => new SessionOptions().AddExternalInitializers([], null!)),
            ("providerOptions", () => new OrtCUDAProviderOptions().UpdateOptions(null!)),
            ("diagonal", () => Tensor.CreateFromDiagonal<int>(null!)),
        ];
        foreach ((string name, Action call) in calls)
        {
            Assert.Equal(name, Assert.Throws<ArgumentNullException>(call).ParamName);
        }
    }

    [Test]
    public static void RunsWithABinding()
    {
        using var session = new InferenceSession(Model);
        using OrtIoBinding binding = session.CreateIoBinding();
        float[] x = new float[8], y = new float[6];
        using (var input = OrtValue.CreateTensorValueFromMemory(x, [2, 4]))
        using (var output = OrtValue.CreateTensorValueFromMemory(y, [2, 3]))
        {
            binding.BindInput("x", input);
            binding.BindOutput("y", output);
        }
        binding.BindOutputToDevice("hidden", OrtMemoryInfo.DefaultInstance);
        Fails(ErrorCode.Fail, () => binding.GetOutputValues(), "hidden");
        using var ofZeros = session.RunWithBoundResults(null, binding);
        CollectGarbage();
        Expected("x").CopyTo(x, 0);
        using var named = session.RunWithBindingAndNames(null, binding);
        Assert.Near(Expected("y"), y);
        Assert.Near(Expected("hidden"), named[1].AsTensor<float>().ToArray());
        Assert.Near(new float[10], ofZeros[1].GetTensorDataAsSpan<float>());

        using (OrtMemoryAllocation memory = OrtAllocator.DefaultInstance.Allocate(24))
        {
            Fails(
                ErrorCode.InvalidArgument,
                () => binding.BindOutput("y", TensorElementType.Double, [2, 3], memory));
            binding.BindOutput("y", TensorElementType.Float, [2, 3], memory);
        }
        using var results = session.RunWithBoundResults(null, binding);
        Assert.Sequence(["y", "hidden"], binding.GetOutputNames());
        Assert.Near(Expected("y"), results[0].GetTensorDataAsSpan<float>());
    }

    /// <summary>
    /// Has 2^31 bytes between its head and its tail. Those are counted as read but never written,
    /// so they take no memory.
    /// </summary>
    private sealed class PaddedStream(byte[] head, byte[] tail) : MemoryStream([.. head, .. tail])
    {
        private long _padding = 1L << 31;

        public override bool CanSeek => false;

        public override int Read(Span<byte> buffer)
        {
            if (Position == 0)
            {
                return base.Read(buffer[..head.Length]);
            }
            int skipped = (int)Math.Min(_padding, buffer.Length);
            _padding -= skipped;
            return skipped > 0 ? skipped : base.Read(buffer);
        }
    }
}
