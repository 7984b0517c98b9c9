using System.Runtime.InteropServices;
using System.Text.Json;
using static Orlop.Tests.Assert;
using static Orlop.Tests.Inference.InferenceFixtures;

namespace Orlop.Tests.Inference;

internal static class OptionsTests
{
    [Test]
    public static void SuppliesWeightsAndSizesAndSavesThem()
    {
        using var options = new SessionOptions { OptimizedModelFilePath = "saved.onnx" };
        using (var weight = OrtValue.CreateTensorValueFromMemory(Expected("other weight"), [5, 3]))
        {
            options.AddInitializer("fc2.weight", weight);
            Fails(ErrorCode.InvalidArgument, () => options.AddInitializer("fc2.weight", weight));
        }
        options.AddFreeDimensionOverride("DATA_BATCH", 2);
        CollectGarbage();
        using var session = new InferenceSession(Model, options);
        using var saved = new InferenceSession("saved.onnx");
        Check("y with other weight", session);
        Check("y with other weight", saved);
        Assert.Sequence([2, 4], saved.InputMetadata["x"].Dimensions);

        options.OptimizedModelFilePath = "saved.ort";
        Fails(ErrorCode.NotImplemented, () => new InferenceSession(Model, options), ".ort");
    }

    [Test]
    public static void CopiesExternalInitializers()
    {
        float[] elements = Expected("other weight");
        using var weight = OrtValue.CreateTensorValueFromMemory(elements, [5, 3]);
        using var options = new SessionOptions();
        options.AddExternalInitializers(["fc2.weight"], [weight]);
        options.AddFreeDimensionOverrideByName("batch", 2);
        Array.Clear(elements);
        using var session = new InferenceSession(Model, options);
        Check("y with other weight", session);
        Assert.Sequence([2, 3], session.OutputMetadata["y"].Dimensions);
    }

    [Test]
    public static void RefusedInitializersAreNotAddedInPart()
    {
        using var weight = OrtValue.CreateTensorValueFromMemory(Expected("other weight"), [5, 3]);
        using var options = new SessionOptions();
        Fails(
            ErrorCode.InvalidArgument,
            () => options.AddExternalInitializers(["fc2.weight", "fc2.weight"], [weight, weight]));
        using var session = new InferenceSession(Model, options);
        Check("y", session);
    }

    [Test]
    public static void FindsExternalDataForBytes()
    {
        byte[] model = File.ReadAllBytes(PathOf("external.onnx"));
        byte[] data = File.ReadAllBytes(PathOf("weights.bin"));
        Assert.Throws<OnnxRuntimeException>(() => new InferenceSession(model), "weights.bin");
        Action<SessionOptions>[] ways =
        [
            options => options.AddExternalDataFile("weights.bin", data),
            options => options.AddExternalDataFile("weights.bin", new MemoryStream(data)),
            options => options.AddSessionConfigEntry(
                "session.model_external_initializers_file_folder_path", PathOf("")),
        ];
        foreach (Action<SessionOptions> supply in ways)
        {
            var options = new SessionOptions();
            supply(options);
            using var session = new InferenceSession(model, options);
            options.Dispose();
            Check("y", session);
        }
    }

    [Test]
    public static void ProfilesShowWhatRewritesDid()
    {
        static string[] Events(GraphOptimizationLevel level)
        {
            using var options = new SessionOptions
            {
                EnableProfiling = true,
                ProfileOutputPathPrefix = $"{level}",
                GraphOptimizationLevel = level,
            };
            using var session = new InferenceSession(Model, options);
            Check("y", session);
            string path = session.EndProfiling();
            Assert.True(path.StartsWith($"{level}_") && session.ProfilingStartTimeNs > 0);
            Assert.Equal("", session.EndProfiling());
            using var trace = JsonDocument.Parse(File.ReadAllText(path));
            return [.. trace.RootElement.EnumerateArray().Select(e => $"{e.GetProperty("name")}")];
        }

        string[] plain = Events(GraphOptimizationLevel.ORT_DISABLE_ALL);
        Assert.True(plain.Any(name => name.Contains("/fc1/MatMul")));
        Assert.True(!plain.SequenceEqual(Events(GraphOptimizationLevel.ORT_ENABLE_ALL)));

        new InferenceSession(Model, new SessionOptions { EnableProfiling = true }).Dispose();
        Assert.Equal(1, Directory.GetFiles(".", "onnxruntime_profile_*.json").Length);
    }

    [Test]
    public static void LimitsAndReportsMemory()
    {
        NamedOnnxValue[] many =
            [NamedOnnxValue.CreateFromTensor("x", new DenseTensor<float>([100_000, 4]))];
        using var limited =
            new InferenceSession(Model, new SessionOptions { MemoryLimit = 1 << 20 });
        Assert.Throws<InsufficientMemoryException>(() => limited.Run(many));
        Check("y", limited);

        using var free = new InferenceSession(Model);
        free.Run(many).Dispose();
        Assert.True(free.GetMemoryUsage().Workspaces >= 100_000 * 5 * sizeof(float));
        free.Trim();
        Assert.Equal(0, free.GetMemoryUsage().Workspaces);
    }

    [Test]
    public static void OtherProvidersFailAndLeaveTheCpu()
    {
        using var options = new SessionOptions { IntraOpNumThreads = 2 };
        Fails(ErrorCode.NotImplemented, () => options.AppendExecutionProvider_DML(), "DML");
        Fails(ErrorCode.NotImplemented, () => options.AppendExecutionProvider("QNN"), "QNN");
        options.AppendExecutionProvider_CPU();
        using var session = new InferenceSession(Model, options);
        Check("y", session);
    }

    [Test]
    public static void ConfigurationsAreFoundByName()
    {
        SessionOptionsContainer.Register(options => options.IntraOpNumThreads = 1);
        SessionOptionsContainer.Register("fast", options => options.IntraOpNumThreads = 2);
        Assert.Equal(2, SessionOptionsContainer.Create("fast").IntraOpNumThreads);
        Assert.Equal(1, SessionOptionsContainer.Create("other").IntraOpNumThreads);
        Assert.Throws<KeyNotFoundException>(() => SessionOptionsContainer.Create("other", false));
        SessionOptionsContainer.Reset();
        Assert.Equal(0, SessionOptionsContainer.Create("fast").IntraOpNumThreads);
        Fails(
            ErrorCode.InvalidArgument,
            () => new SessionOptions().GraphOptimizationLevel = (GraphOptimizationLevel)10);
    }

    [Test]
    public static void TheEnvironmentLogsAndSharesThreads()
    {
        using var options = new SessionOptions { LogId = "mine" };
        options.DisablePerSessionThreads();
        Fails(ErrorCode.Fail, () => new InferenceSession(Model, options), "threads");
        var messages = new List<string>();
        var creation = new EnvironmentCreationOptions
        {
            logLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_INFO,
            loggingParam = 42,
            threadOptions = new OrtThreadingOptions { GlobalIntraOpNumThreads = 2 },
            loggingFunction = (param, _, _, id, _, text) => messages.Add($"{param} {id} {text}"),
        };
        Fails(ErrorCode.RuntimeException, () => OrtEnv.CreateInstanceWithOptions(ref creation));
        OrtEnv.Instance().Dispose();
        using OrtEnv env = OrtEnv.CreateInstanceWithOptions(ref creation);
        using var session = new InferenceSession(Model, options);
        void FailARun() => Assert.Throws<OnnxRuntimeException>(
            () => session.Run(Feed(), ["wrong"], new RunOptions { LogId = "tag" }));

        FailARun();
        OrtEnv.SetLogLevel(LogLevel.Warning);
        FailARun();
        Assert.Equal(2, messages.Count);
        Assert.True(messages[0].StartsWith("42 mine") && messages[1].StartsWith("42 tag the run"));
        env.Dispose();
        Check("y", session);
    }

    [Test]
    public static void ALibraryIsUnloadedAfterItsLastUser()
    {
        static bool IsLoaded() => File.ReadAllText("/proc/self/maps").Contains("libsnake.so");

        foreach (string order in new[] { "012", "021", "102", "120", "201", "210" })
        {
            var options = new SessionOptions();
            options.RegisterCustomOpLibraryV2(PathOf("libsnake.so"), out IntPtr library);
            var session = new InferenceSession(PathOf("snake.onnx"), options);
            Action[] releases =
                [session.Dispose, options.Dispose, () => NativeLibrary.Free(library)];
            for (int i = 0; i < order.Length; i++)
            {
                Assert.True(IsLoaded());
                if (order.IndexOf('0') >= i)
                {
                    Check("snake", session);
                }
                releases[order[i] - '0']();
            }
            Assert.True(!IsLoaded(), $"it is still loaded after the order {order}");
        }
        Assert.Throws<OnnxRuntimeException>(
            () => new SessionOptions().RegisterCustomOpLibrary("absent.so"), "absent.so");
    }

    [Test]
    public static void FindsTheExtensionsAmongTheProgramsLibraries()
    {
        const string Key = "NATIVE_DLL_SEARCH_DIRECTORIES";
        using var options = new SessionOptions();
        Fails(ErrorCode.NoSuchFile, options.RegisterOrtExtensions, "libortextensions.so");
        File.Copy(PathOf("libsnake.so"), "libortextensions.so");
        object? folders = AppContext.GetData(Key);
        AppContext.SetData(Key, $"{folders}{Path.PathSeparator}{Environment.CurrentDirectory}");
        options.RegisterOrtExtensions();
        AppContext.SetData(Key, folders);
        using var session = new InferenceSession(PathOf("snake.onnx"), options);
        Check("snake", session);
    }

    [Test]
    public static void AppliesAdaptersOfEachFormat()
    {
        using var session = new InferenceSession(Model);
        void CheckWith(string expected, OrtLoraAdapter adapter, double scale = 1)
        {
            using var options = new RunOptions();
            options.AddActiveLoraAdapter(adapter, scale);
            adapter.Dispose();
            Assert.Throws<ObjectDisposedException>(() => options.AddActiveLoraAdapter(adapter));
            Check(expected, session, options);
            options.ClearActiveLoraAdapters();
            Check("y", session, options);
        }

        using var peft = new Adapter(PathOf("peft"));
        peft.Save("again");
        (byte[] weights, string config) = peft.ToBytes();
        CheckWith("y adapted", peft);
        CheckWith("y half adapted", new Adapter("again"), 0.5);
        CheckWith("y adapted", new Adapter(weights, new AdapterOptions { Config = config }));
        CheckWith("y half adapted", new Adapter(PathOf("kohya.safetensors"), new() { Alpha = 3 }));
        CheckWith("y with other bias", OrtLoraAdapter.Create(PathOf("bias.onnx_adapter"), null));
        Assert.Throws<OnnxRuntimeException>(() => OrtLoraAdapter.Create([1, 2, 3], null));
    }
}
