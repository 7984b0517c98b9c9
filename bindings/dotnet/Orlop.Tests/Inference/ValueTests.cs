using static Orlop.Tests.Assert;
using static Orlop.Tests.Inference.InferenceFixtures;

namespace Orlop.Tests.Inference;

internal static class ValueTests
{
    private static readonly OrtAllocator Allocator = OrtAllocator.DefaultInstance;

    [Test]
    public static void EachElementTypeGoesThroughARun()
    {
        using var session = new InferenceSession(PathOf("transposes.onnx"));
        Transpose(session, i => i + 0.5f);
        Transpose(session, i => i + 0.1);
        Transpose(session, i => (byte)(250 + i));
        Transpose(session, i => (sbyte)-i);
        Transpose(session, i => (ushort)(65000 + i));
        Transpose(session, i => (short)-i);
        Transpose(session, i => -i);
        Transpose(session, i => uint.MaxValue - (uint)i);
        Transpose(session, i => long.MinValue + i);
        Transpose(session, i => ulong.MaxValue - (ulong)i);
        Transpose(session, i => i < 2);
        Transpose(session, i => (Float16)(i + 0.5f));
        Transpose(session, i => (BFloat16)(i + 0.5f));
        Transpose(session, i => i == 0 ? "" : $"ü\0😀{i}");
    }

    [Test]
    public static unsafe void ValuesShareTheCallersMemory()
    {
        int[] array = [1, 2, 3, 4, 5];
        using var managed = OrtValue.CreateTensorValueFromMemory(
            OrtMemoryInfo.DefaultInstance, array.AsMemory(1), [2, 2]);
        CollectGarbage();
        managed.GetTensorMutableDataAsSpan<int>()[0] = 20;
        array[4] = 50;
        Assert.Equal(20, array[1]);
        Assert.Sequence([20, 3, 4, 50], managed.GetTensorDataAsSpan<int>().ToArray());
        Assert.Equal(16, managed.GetTensorMutableRawData().Length);
        Assert.Sequence([2L, 2], managed.GetTypeInfo().TensorTypeAndShapeInfo.Shape);

        // Programs pass a count of elements as the size, which Microsoft's package never reads.
        FixedBufferOnnxValue.CreateFromMemory<int>(
            OrtMemoryInfo.DefaultInstance, array, TensorElementType.Int32, [5], 5).Dispose();

        long number = 7;
        using var scalar = OrtValue.CreateTensorValueWithData(
            OrtMemoryInfo.DefaultInstance, TensorElementType.Int64, [], (nint)(&number), 8);
        Assert.Equal((nint)(&number), scalar.GetTensorMutableDataPointer());
        using var empty = OrtValue.CreateTensorValueFromMemory(Array.Empty<float>(), [0, 3]);
        Assert.Equal(0, empty.GetTensorDataAsSpan<float>().Length);
    }

    [Test]
    public static void BadValuesAreErrors()
    {
        const ErrorCode Bad = ErrorCode.InvalidArgument;
        Fails(Bad, () => OrtValue.CreateTensorValueFromMemory(new float[3], [2, 2]), "16 bytes");
        Fails(Bad, () => OrtValue.CreateTensorValueFromMemory(new float[3], [-1]));
        Fails(Bad, () => OrtValue.CreateTensorValueFromMemory(new decimal[1], [1]), "Decimal");
        Fails(Bad, () => OrtValue.CreateTensorWithEmptyStrings(Allocator, [1 << 30, 1 << 30]));
        using var value =
            OrtValue.CreateAllocatedTensorValue(Allocator, TensorElementType.Float, [2]);
        Fails(Bad, () => value.GetTensorDataAsSpan<int>(), "Int32");
        Fails(Bad, () => value.GetStringElement(0));
        Fails(Bad, () => value.GetValue(0, Allocator));
        Assert.Throws<ArgumentNullException>(
            () => OrtValue.CreateFromStringTensor(new DenseTensor<string>(1)));
        var cuda =
            new OrtMemoryInfo("Cuda", OrtAllocatorType.DeviceAllocator, 0, OrtMemType.Default);
        Fails(
            ErrorCode.NotImplemented,
            () => OrtValue.CreateTensorValueFromMemory<float>(cuda, new float[1], [1]));
    }

    [Test]
    public static void WritingToAResultLeavesTheModelAlone()
    {
        using var session = new InferenceSession(Model);
        using var weight = session.Run(null, [], [], ["fc2.weight"]);
        weight[0].GetTensorMutableDataAsSpan<float>().Clear();
        Assert.Near(new float[15], weight[0].GetTensorDataAsSpan<float>());
        Check("y", session);
    }

    [Test]
    public static void ResultsDoNotShareTheInputsMemory()
    {
        using var session = new InferenceSession(PathOf("containers.onnx"));
        DenseTensor<float> part = new float[] { 1, 2 }.ToTensor();
        using var results = session.Run(
            [NamedOnnxValue.CreateFromSequence("parts", [part])], ["parts", "more"]);
        part.Fill(0);
        foreach (NamedOnnxValue result in results)
        {
            NamedOnnxValue first = result.AsEnumerable<NamedOnnxValue>().First();
            Assert.Sequence([1f, 2], first.AsTensor<float>());
        }
    }

    [Test]
    public static void AMapFromARunIsFedAsItIsNow()
    {
        using var session = new InferenceSession(PathOf("containers.onnx"));
        var counts = new Dictionary<string, float> { ["a"] = 1 };
        using var same = session.Run([NamedOnnxValue.CreateFromMap("counts", counts)], ["counts"]);
        same[0].AsDictionary<string, float>()["b"] = 2;
        using var row = session.Run(same, ["row"]);
        Assert.Sequence([1f, 2, 0], row[0].AsTensor<float>());
    }

    [Test]
    public static void StringsAreSetOneByOne()
    {
        using var session = new InferenceSession(PathOf("transposes.onnx"));
        using var strings = OrtValue.CreateTensorWithEmptyStrings(Allocator, [2, 2]);
        using var output = OrtValue.CreateTensorWithEmptyStrings(Allocator, [2, 2]);
        strings.StringTensorSetElementAt("ä".AsSpan(), 1);
        Assert.Equal(2, strings.GetStringElementAsSpan(1).Length);
        strings.StringTensorSetElementAt("b"u8, 2);
        Fails(ErrorCode.InvalidArgument, () => strings.StringTensorSetElementAt("c"u8, 4));
        session.Run(null, ["x8"], [strings], ["y8"], [output]);
        Assert.Sequence(["", "b", "ä", ""], output.GetStringTensorAsArray());
    }

    [Test]
    public static void StringsThatAreSetLaterReachABindingAndABatch()
    {
        using var session = new InferenceSession(PathOf("transposes.onnx"));
        using OrtIoBinding binding = session.CreateIoBinding();
        using var strings = OrtValue.CreateTensorWithEmptyStrings(Allocator, [1, 2]);
        using var output = OrtValue.CreateTensorWithEmptyStrings(Allocator, [2, 1]);
        using Batch batch = new Batch().SetInput("text", strings);
        binding.BindInput("x8", strings);
        binding.BindOutput("y8", output);
        foreach (string text in new[] { "first", "second" })
        {
            strings.StringTensorSetElementAt(text.AsSpan(), 1);
            session.RunWithBinding(null, binding);
            Assert.Sequence(["", text], output.GetStringTensorAsArray());
            Assert.Sequence(["", text], batch.Inputs["text"].GetStringTensorAsArray());
        }
    }

    [Test]
    public static void ABindingKeepsStringsThatAreDisposedOf()
    {
        using var session = new InferenceSession(PathOf("transposes.onnx"));
        using OrtIoBinding binding = session.CreateIoBinding();
        using (var strings = OrtValue.CreateTensorWithEmptyStrings(Allocator, [1, 1]))
        using (var output = OrtValue.CreateTensorWithEmptyStrings(Allocator, [1, 1]))
        {
            strings.StringTensorSetElementAt("kept"u8, 0);
            binding.BindInput("x8", strings);
            binding.BindOutput("y8", output);
        }
        using var results = session.RunWithBoundResults(null, binding);
        Assert.Sequence(["kept"], results[0].GetStringTensorAsArray());
    }

    [Test]
    public static void ContainersAreDescribed()
    {
        using var session = new InferenceSession(PathOf("containers.onnx"));
        NodeMetadata item = session.InputMetadata["parts"].AsSequenceMetadata().ElementMeta;
        Assert.Equal(typeof(float), item.ElementType);
        NodeMetadata maybe = session.InputMetadata["maybe"].AsOptionalMetadata().ElementMeta;
        Assert.Sequence([-1], maybe.Dimensions);
        MapMetadata map =
            session.OutputMetadata["maps"].AsSequenceMetadata().ElementMeta.AsMapMetadata();
        Assert.Equal(TensorElementType.Int64, map.KeyDataType);
        Assert.Equal(TensorElementType.Float, map.ValueMetadata.ElementDataType);
    }

    [Test]
    public static void ContainersTravelAsNamedValues()
    {
        using var session = new InferenceSession(PathOf("containers.onnx"));
        NamedOnnxValue Part(params float[] all) =>
            NamedOnnxValue.CreateFromTensor("", all.ToTensor());
        using var results = session.Run(
        [
            NamedOnnxValue.CreateFromSequence("parts", [Part(1, 2), Part(3)]),
            NamedOnnxValue.CreateFromMap("counts", new Dictionary<string, float> { ["ç"] = 4 }),
        ]);
        NamedOnnxValue last = results[0].AsEnumerable<NamedOnnxValue>().Last();
        Assert.Sequence([1f, 2, 3], last.AsTensor<float>());
        NamedOnnxValue map = results[1].AsEnumerable<DisposableNamedOnnxValue>().Single();
        Assert.Sequence(
            new Dictionary<long, float> { [10] = 0, [20] = 0, [30] = 4 },
            map.AsDictionary<long, float>());
        Assert.Equal(false, results[2].AsTensor<bool>()[0]);
        Assert.True(results[3].Value is null);

        results[0].Name = "parts";
        using var again = session.Run([results[0]], ["joined"]);
        Assert.Sequence([1f, 2, 3, 1, 2, 3], again[0].AsTensor<float>());
    }

    [Test]
    public static void ContainersTravelAsOrtValues()
    {
        using var session = new InferenceSession(PathOf("containers.onnx"));
        List<OrtValue> parts = [OrtValue.CreateTensorValueFromMemory<float>([1, 2], [2])];
        using var sequence = OrtValue.CreateSequence(parts);
        Assert.Equal(0, parts.Count);
        using var counts = OrtValue.CreateMapWithStringKeys<float>(["b"], [5]);
        using var results = session.Run(
            null, ["parts", "counts"], [sequence, counts], ["more", "maps"]);
        var seen = new List<float>();
        results[0].ProcessSequence(
            (item, _) => seen.AddRange(item.GetTensorDataAsSpan<float>()), Allocator);
        using OrtValue map = results[1].GetValue(0, Allocator);
        map.ProcessMap(
            (_, values) => seen.AddRange(values.GetTensorDataAsSpan<float>()), Allocator);
        Assert.Sequence([1f, 2, 1, 2, 0, 5, 0], seen);
        OrtTypeInfo items = results[1].GetTypeInfo().SequenceTypeInfo.ElementType;
        Assert.Equal(TensorElementType.Int64, items.MapTypeInfo.KeyType);
    }

    private static void Transpose<T>(InferenceSession session, Func<int, T> make)
    {
        int number = (int)TensorBase.GetTypeInfo(typeof(T))!.ElementType;
        T[,] x = { { make(0), make(1), make(2) }, { make(3), make(4), make(5) } };
        T[,] y = { { make(0), make(3) }, { make(1), make(4) }, { make(2), make(5) } };
        foreach (bool reversed in new[] { false, true })
        {
            NamedOnnxValue[] feed =
                [NamedOnnxValue.CreateFromTensor($"x{number}", x.ToTensor(reversed))];
            using var results = session.Run(feed, [$"y{number}"]);
            Assert.Sequence(y.Cast<T>(), results[0].AsTensor<T>());
            Assert.True(results[0].AsTensor<decimal>() is null);

            var filled = new DenseTensor<T>([3, 2], reversed);
            session.Run(feed, [NamedOnnxValue.CreateFromTensor($"y{number}", filled)]);
            Assert.Sequence(y.ToTensor(reversed), filled);
        }
    }
}
