using static Orlop.OrtTrainingBooleanParameter;
using static Orlop.OrtTrainingLongParameter;
using static Orlop.OrtTrainingStringParameter;

namespace Orlop;

/// <summary>Makes batches of what the two data events give.</summary>
internal sealed class EventData(TrainingParameters parameters)
{
    private readonly ShuffleBuffer _buffer = new(parameters.Seed);
    private long _trainingSamplesAsked;
    private long _testingSamplesAsked;

    public void ReadTraining(
        ReadOnlySpan<long> samples, long stepsLeft, Batch batch, CancellationToken cancellation)
    {
        if (_buffer.BatchCount == 0)
        {
            DataBatchArgs answer = AskForTraining(samples);
            bool obeysOrder = parameters.TrainingSampleCount > 0 && answer.WereSamplesRead;
            if (obeysOrder || !parameters.GetTrainingParameter(ORT_TRAINING_SHUFFLE_DATA))
            {
                Fill(batch, answer);
                return;
            }
            Keep(answer);
        }

        // Reading no more than will be used keeps the handler's calls at one for each step.
        while (_buffer.BatchCount < stepsLeft && _buffer.Bytes < parameters.ShuffleBufferSize)
        {
            cancellation.ThrowIfCancellationRequested();
            Keep(AskForTraining(NextTrainingSamples()));
        }
        using var feeds = new DisposableList<OrtValue>();
        _buffer.Take(feeds);
        Fill(batch, feeds);
    }

    /// <summary>The batches of one evaluation, each of which is valid until the next.</summary>
    public IEnumerable<Batch> ReadTesting(CancellationToken cancellation)
    {
        long size = parameters.GetTrainingParameter(ORT_TRAINING_EVAL_BATCH_SIZE);
        long count = parameters.TestingSampleCount;
        long first = count > 0 ? 0 : _testingSamplesAsked;
        long end = first + (count > 0 ? count : size);
        for (; first < end; first += size)
        {
            cancellation.ThrowIfCancellationRequested();
            long[] samples = Range(first, Math.Min(size, end - first));
            using var batch = new Batch();
            Fill(batch, parameters.AskForBatch(samples, isTesting: true));
            _testingSamplesAsked += samples.Length;
            yield return batch;
        }
    }

    private static long[] Range(long first, long count) =>
        [.. Enumerable.Range(0, (int)count).Select(i => first + i)];

    private long[] NextTrainingSamples()
    {
        long size = parameters.GetTrainingParameter(ORT_TRAINING_TRAIN_BATCH_SIZE);
        long count = parameters.TrainingSampleCount;
        long first = count > 0 ? _trainingSamplesAsked % count : _trainingSamplesAsked;
        return Range(first, count > 0 ? Math.Min(size, count - first) : size);
    }

    private DataBatchArgs AskForTraining(ReadOnlySpan<long> samples)
    {
        DataBatchArgs answer = parameters.AskForBatch(samples, isTesting: false);
        _trainingSamplesAsked += samples.Length;
        return answer;
    }

    private void AddInFeedOrder(DisposableList<OrtValue> feeds, DataBatchArgs answer)
    {
        string[] names = parameters.FeedNames;
        var named = Array.ConvertAll(names, name => answer.Values.Find(v => v.Name == name));
        bool areNamed = !named.Contains(null);
        for (int i = 0; i < names.Length; i++)
        {
            feeds.Add(OrtValue.Adopt((areNamed ? named[i]! : answer.Values[i]).ToTensorHandle()));
        }
    }

    private void Keep(DataBatchArgs answer)
    {
        using var feeds = new DisposableList<OrtValue>();
        AddInFeedOrder(feeds, answer);
        _buffer.Add(feeds);
    }

    private void Fill(Batch batch, DataBatchArgs answer)
    {
        using var feeds = new DisposableList<OrtValue>();
        AddInFeedOrder(feeds, answer);
        Fill(batch, feeds);
    }

    private void Fill(Batch batch, IEnumerable<OrtValue> feeds)
    {
        string labels = parameters.GetTrainingParameter(ORT_TRAINING_INPUT_LABELS);
        foreach ((string name, OrtValue value) in parameters.FeedNames.Zip(feeds))
        {
            if (name == labels)
            {
                batch.AddLabels(value);
            }
            else
            {
                batch.SetInput(name, value);
            }
        }
    }
}
